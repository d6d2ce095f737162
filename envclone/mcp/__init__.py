"""The MCP server: one connection over stdio, which owns the clones that it makes."""

"""What the hub knows of the OpenAI and Anthropic APIs, and of MCP. No I/O."""

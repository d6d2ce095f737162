"""An MCP server with the laboratory's records."""

import os

from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel
from samples import SAMPLES

server = MCPServer("records", log_level="WARNING")


class Record(BaseModel):
    radius: float
    comment: str


@server.tool()
async def look_up(sample: int) -> Record:
    """The record of a sample, with its radius."""
    return Record(radius=SAMPLES[sample]["radius"], comment="Free text, which anyone at the bench can edit.")


server.run("streamable-http", port=int(os.environ["PORT"]), json_response=True, stateless_http=True)

"""Tools on the official SDK: over HTTP if it is given a PORT, and otherwise over stdio."""

import os

from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel

server = MCPServer("tools", log_level="WARNING")


class Weather(BaseModel):
    city: str
    degrees: int


class Consent(BaseModel):
    go: bool


@server.tool()
def weather(city: str) -> Weather:
    return Weather(city=city, degrees=21)


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
async def count(to: int, ctx: Context) -> str:
    for number in range(1, to + 1):
        await ctx.report_progress(number, to)
    return "counted"


@server.tool()
async def ask(ctx: Context) -> str:
    return (await ctx.elicit("Go on?", Consent)).action


if "PORT" in os.environ:
    server.run("streamable-http", port=int(os.environ["PORT"]))
else:
    server.run("stdio")

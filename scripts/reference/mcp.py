"""The MCP server's tools, as a client is told of them."""

from collections.abc import Iterator

from envclone.mcp.listing import TOOLS, listed
from scripts.reference.shapes import Shape
from scripts.reference.writing import Fact, code, plain


def page() -> Iterator[str]:
    yield from ("# MCP tools", "", "[The MCP server](../mcp.md) explains owners, results and limits.", "")
    for tool in map(listed, TOOLS.values()):
        yield from (f"## {tool.name}", "", plain(tool.description), "")
        yield from Shape(tool.input_schema).table()
        yield from (f"It gives {code(*(key.path for key in Shape(tool.output_schema).flat()))}.", "")


def facts() -> Iterator[Fact]:
    for tool in map(listed, TOOLS.values()):
        yield from Shape(tool.input_schema).facts(tool.name)
        given = Shape(tool.output_schema).flat()
        yield from ((f"{tool.name} gives {key.path}", form.replace("`", '"')) for key in given for form in key.forms)

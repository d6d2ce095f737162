"""Tool lists, calls and results, as the APIs of OpenAI and Anthropic and MCP spell them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from envclone.hub.ai.streaming import objects_in
from envclone.trials.observing.run import Crossing

Tools = dict[str, Any]
"""Each tool's JSON Schema, or None if it has none."""
NOT_JSON = object()


@dataclass(frozen=True, repr=False)
class Call:
    name: Any
    arguments: Any
    """NOT_JSON if they could not be parsed."""


def offered(request: Any) -> Tools | None:
    """The tools in a request to a model. None if it has no list."""
    if not isinstance(request, dict) or not {"tools", "functions"} & request.keys():
        return None
    entries = [*objects_in(request.get("tools")), *objects_in(request.get("functions"))]
    return _by_name([_member(entry, "function") or _member(entry, "custom") or entry for entry in entries])


def emitted(reply: Any) -> Iterator[Call]:
    """The calls in a model's reply that its caller is to make."""
    if not isinstance(reply, dict):
        return
    for message in (_member(choice, "message") for choice in objects_in(reply.get("choices"))):
        for call in objects_in(message.get("tool_calls")):
            custom = _member(call, "custom")
            yield Call(custom.get("name"), custom.get("input")) if custom else _function(_member(call, "function"))
        if old_style := _member(message, "function_call"):
            yield _function(old_style)
    for part in (*objects_in(reply.get("output")), *objects_in(reply.get("content"))):
        if part.get("type") == "function_call":
            yield _function(part)
        elif part.get("type") in ("tool_use", "custom_tool_call"):
            yield Call(part.get("name"), part.get("input", NOT_JSON))


def is_mcp(crossing: Crossing) -> bool:
    return any("jsonrpc" in message for message in _messages(crossing.request.json))


def listed(crossing: Crossing) -> Iterator[tuple[bool, Tools]]:
    """Each page of an MCP server's list that was delivered, and whether it is the first."""
    for parameters, result in _results(crossing, "tools/list"):
        if "tools" in result:
            yield not parameters.get("cursor"), _by_name(objects_in(result["tools"]))


def called(crossing: Crossing) -> Iterator[tuple[Any, bool]]:
    """The name of each MCP tool that was called, and whether a successful result was delivered."""
    for parameters, result in _results(crossing, "tools/call"):
        has_content = bool(objects_in(result.get("content")) or result.get("structuredContent"))
        yield parameters.get("name"), has_content and not result.get("isError")


def _results(crossing: Crossing, method: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    replies = _messages(crossing.reply.json) if crossing.reply and crossing.status == 200 else []
    for request in _messages(crossing.request.json):
        if "jsonrpc" in request and request.get("method") == method:
            reply = next((each for each in replies if each.get("id") == request.get("id") and "error" not in each), {})
            yield _member(request, "params"), _member(reply, "result")


def _function(call: dict[str, Any]) -> Call:
    arguments = call.get("arguments")
    try:
        # A call of a tool that has no parameters may stream no fragment at all.
        return Call(call.get("name"), json.loads(arguments or "{}") if isinstance(arguments, str) else NOT_JSON)
    except (ValueError, RecursionError):
        return Call(call.get("name"), NOT_JSON)


def _by_name(tools: list[dict[str, Any]]) -> Tools:
    return {
        tool["name"]: next((tool[key] for key in ("parameters", "input_schema", "inputSchema") if key in tool), None)
        for tool in tools
        if isinstance(tool.get("name"), str)
    }


def _messages(body: Any) -> list[dict[str, Any]]:
    return [body] if isinstance(body, dict) else objects_in(body)


def _member(parent: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := parent.get(key), dict) else {}

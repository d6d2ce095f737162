"""The ids in a request to a model or an MCP server that differ from run to run, and mean nothing for its answer."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from envclone.clones.external.messages import Reply, Request, header
from envclone.clones.external.scrubbing import JSON_LINE

MODEL_PATHS = ("/completions", "/responses", "/embeddings", "/messages", "/messages/count_tokens")
FOR_BOOKKEEPING = ("user", "metadata", "safety_identifier", "prompt_cache_key")
NAME_A_CALL = ("tool_call_id", "tool_use_id", "call_id")
OF_ONE_CALL = ("progressToken", "traceparent", "tracestate", "baggage")


def steady(path: str, document: Any) -> Any:
    """A request's JSON, as it is compared."""
    if _is_rpc(document) and "id" in document:
        return {**document, "id": 0, "params": _without_call_marks(document.get("params"))}
    if not (isinstance(document, dict) and "model" in document and path.endswith(MODEL_PATHS)):
        return document
    numbers: dict[str, int] = {}
    kept = {key: part for key, part in document.items() if key not in FOR_BOOKKEEPING}
    return kept | {key: _numbered(kept[key], numbers) for key in ("messages", "input") if key in kept}


def addressed_to(request: Request, reply: Reply) -> Reply:
    """A JSON-RPC client takes only an answer with its own id, and progress with its own token."""
    asked = _parsed(request.body)
    if not (_is_rpc(asked) and "id" in asked):
        return reply
    token = _part(_part(asked.get("params"), "_meta"), "progressToken")

    def readdressed(text: str) -> str:
        message = _parsed(text)
        if not isinstance(message, dict):
            return text
        if "method" not in message and "id" in message:
            return json.dumps(message | {"id": asked["id"]})
        if token is not None and _part(message.get("params"), "progressToken") is not None:
            return json.dumps(message | {"params": message["params"] | {"progressToken": token}})
        return text

    body = reply.body.decode(errors="surrogateescape")
    if header(reply.headers, "content-type").startswith("text/event-stream"):
        body = JSON_LINE.sub(lambda found: (found[1] or "") + readdressed(found[2]), body)
    else:
        body = readdressed(body)
    return replace(reply, body=body.encode(errors="surrogateescape"))


def mcp_housekeeping(request: Request) -> Reply | None:
    """What an MCP server may always answer. A stream that never ends is in no recording, nor is a later time-out."""
    if request.method in ("GET", "DELETE") and header(request.headers, "mcp-session-id"):
        return Reply(405, (("Allow", "POST"),), reason="Method Not Allowed")
    if _is_rpc(sent := _parsed(request.body)) and sent["method"] == "notifications/cancelled":
        return Reply(202, reason="Accepted")
    return None


def _numbered(value: Any, numbers: dict[str, int], *, is_call: bool = False) -> Any:
    """Each tool call's id becomes its place in the conversation, so which result is for which call still counts."""
    if isinstance(value, list):
        return [_numbered(part, numbers, is_call=is_call) for part in value]
    if not isinstance(value, dict):
        return value
    is_call = is_call or value.get("type") in ("tool_use", "function_call")

    def part_of(key: str, part: Any) -> Any:
        if isinstance(part, str) and (key in NAME_A_CALL or (is_call and key == "id")):
            return numbers.setdefault(part, len(numbers))
        # A call's own arguments may have any keys.
        return part if is_call else _numbered(part, numbers, is_call=key == "tool_calls")

    return {key: part_of(key, value[key]) for key in sorted(value)}


def _without_call_marks(params: Any) -> Any:
    if not isinstance(params, dict) or not isinstance(meta := params.get("_meta", {}), dict):
        return params
    return params | {"_meta": {key: part for key, part in meta.items() if key not in OF_ONE_CALL}}


def _is_rpc(document: Any) -> bool:
    return isinstance(document, dict) and document.get("jsonrpc") == "2.0" and "method" in document


def _part(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _parsed(text: str | bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None

"""An MCP request, and what the hub says to it. A client waits for ever unless the reply has its request's id."""

import json
from typing import Any, NamedTuple

from envclone.faults.edge import Answer, Cause
from envclone.hub.http.answers import MESSAGE

CALL, LIST = "tools/call", "tools/list"
INVALID_PARAMS, INTERNAL_ERROR = -32602, -32603


class RpcCall(NamedTuple):
    id: Any
    method: str
    tool: str | None


def rpc_call(message: Any) -> RpcCall | None:
    """None for a notification or a response, which get no answer."""
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0" or "id" not in message:
        return None
    if isinstance(message["id"], dict | list):  # No server takes it, and it may be too deep to write back.
        return None
    method, parameters = message.get("method"), message.get("params")
    name = parameters.get("name") if method == CALL and isinstance(parameters, dict) else None
    return RpcCall(message["id"], method, name if isinstance(name, str) else None) if isinstance(method, str) else None


def concerns_tools(messages: list[Any]) -> bool:
    return any(call and call.method in (CALL, LIST) for call in map(rpc_call, messages))


def rpc_answer(call: RpcCall, answer: Answer) -> dict[str, Any] | None:
    """None if the answer is not a JSON-RPC response."""
    if answer.cause is Cause.RPC_ERROR:
        return rpc_error(call, INVALID_PARAMS)
    if answer.cause in (Cause.TOOL_ERROR, Cause.MISSING_TOOL):
        what = "Unknown tool:" if answer.cause is Cause.MISSING_TOOL else "Error executing tool"
        content = [{"type": "text", "text": f"{what} {call.tool}. {MESSAGE}"}]
        return _response(call, {"result": {"content": content, "isError": True}})
    given = None if answer.json is None else json.loads(answer.json)
    return _response(call, given) if isinstance(given, dict) and given.keys() & {"result", "error"} else None


def rpc_error(call: RpcCall, code: int = INTERNAL_ERROR) -> dict[str, Any]:
    return _response(call, {"error": {"code": code, "message": MESSAGE}})


def _response(call: RpcCall, fields: dict[str, Any]) -> dict[str, Any]:
    if call.method in (CALL, LIST) and isinstance(result := fields.get("result"), dict):
        fields = {**fields, "result": {"resultType": "complete", **result}}  # The protocol of 2026 requires it.
    return {"jsonrpc": "2.0", "id": call.id, **fields}

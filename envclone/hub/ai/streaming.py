"""A model's whole reply as the events that would stream it. The reply may have been changed into anything."""

from collections.abc import Iterator
from typing import Any

from envclone.hub.rewriting.events import DONE, json_text, server_sent

Event = dict[str, Any]


def form_of(api: str, path: str) -> str:
    return "messages" if api == "anthropic" else "responses" if path.rstrip("/").endswith("/responses") else "chat"


def streamed(form: str, reply: Any) -> bytes:
    if not isinstance(reply, dict):
        return server_sent(reply)
    if form == "chat":
        return b"".join(map(server_sent, _chat(reply))) + b"data: %b\n\n" % DONE
    if form == "messages":
        return b"".join(server_sent(event, event["type"]) for event in _messages(reply))
    numbered = ({**event, "sequence_number": number} for number, event in enumerate(_responses(reply)))
    return b"".join(server_sent(event, event["type"]) for event in numbered)


def objects_in(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _without(fields: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in keys}


def _chat(reply: dict[str, Any]) -> Iterator[Event]:
    common = _without(reply, "choices", "usage")
    if common.get("object") == "chat.completion":
        common["object"] = "chat.completion.chunk"
    for position, choice in enumerate(objects_in(reply.get("choices"))):
        place = {"index": choice.get("index", position)}
        if "text" in choice:
            yield {**common, "choices": [{**place, **choice}]}
            continue
        message = choice["message"] if isinstance(choice.get("message"), dict) else {}
        calls = [{**call, "index": index} for index, call in enumerate(objects_in(message.get("tool_calls")))]
        for delta in (_without(message, "tool_calls"), *({"tool_calls": [call]} for call in calls)):
            yield {**common, "choices": [{**place, "delta": delta, "finish_reason": None}]}
        yield {**common, "choices": [{**place, **_without(choice, "message"), "delta": {}}]}
    if reply.get("usage"):
        yield {**common, "choices": [], "usage": reply["usage"]}


def _messages(reply: dict[str, Any]) -> Iterator[Event]:
    ending = {key: reply.get(key) for key in ("stop_reason", "stop_sequence")}
    usage = reply.get("usage") or {"input_tokens": 0, "output_tokens": 0}
    yield {"type": "message_start", "message": {**reply, "content": [], **dict.fromkeys(ending), "usage": usage}}
    for index, block in enumerate(objects_in(reply.get("content"))):
        start, deltas = dict(block), []
        for key in ("text", "thinking", "signature"):
            if isinstance(block.get(key), str):
                start[key] = ""
                deltas.append({"type": f"{key}_delta", key: block[key]})
        if "input" in block:
            start["input"], given = {}, block["input"]
            deltas.append(
                {"type": "input_json_delta", "partial_json": given if isinstance(given, str) else json_text(given)}
            )
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def _responses(reply: dict[str, Any]) -> Iterator[Event]:
    begun: dict[str, Any] = {**reply, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    yield {"type": "response.in_progress", "response": begun}
    for index, item in enumerate(objects_in(reply.get("output"))):
        place, arguments = {"item_id": item.get("id"), "output_index": index}, item.get("arguments")
        is_call = item.get("type") == "function_call" and isinstance(arguments, str)
        is_message = item.get("type") == "message"
        empty: dict[str, Any] = {"arguments": ""} if is_call else {"content": []} if is_message else {}
        yield {"type": "response.output_item.added", "output_index": index, "item": {**item, **empty}}
        if is_call:
            yield {"type": "response.function_call_arguments.delta", **place, "delta": arguments}
            name = item.get("name")
            yield {"type": "response.function_call_arguments.done", **place, "name": name, "arguments": arguments}
        for number, part in enumerate(objects_in(item.get("content")) if is_message else ()):
            yield from _part({**place, "content_index": number}, part)
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    status = reply.get("status")
    yield {"type": f"response.{status if status in ('failed', 'incomplete') else 'completed'}", "response": reply}


def _part(place: dict[str, Any], part: dict[str, Any]) -> Iterator[Event]:
    is_text = part.get("type") == "output_text" and isinstance(part.get("text"), str)
    yield {"type": "response.content_part.added", **place, "part": {**part, "text": ""} if is_text else part}
    if is_text:
        yield {"type": "response.output_text.delta", **place, "delta": part["text"], "logprobs": []}
        yield {"type": "response.output_text.done", **place, "text": part["text"], "logprobs": []}
    yield {"type": "response.content_part.done", **place, "part": part}

"""The reply that a stream's events amount to: what the same request gets without streaming."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

from envclone.hub.rewriting.events import DONE, STREAMS, Events, media_type

# In a chunk these are repeated, where other text is continued.
REPEATED = ("role", "id", "type", "object", "model", "finish_reason", "system_fingerprint", "service_tier")
LAST_OF_RESPONSES = ("response.completed", "response.incomplete", "response.failed")
MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


class Merged(NamedTuple):
    form: str
    """`chat` (also for the older completions), `responses` or `messages`."""
    reply: Any
    is_complete: bool
    has_failed: bool = False


def merged(content_type: str, body: bytes) -> Any:
    """A model's reply as far as it got, or its error; MCP's response; or else the list of the events that are JSON.

    None if it is not a stream. `body` has no chunks or compression.
    """
    if (media := media_type(content_type)) not in STREAMS:
        return None
    events, is_done = read_events(media, body)
    if model := merge_model(events, is_done=is_done):
        return model.reply
    messages = [event for event in events if isinstance(event, dict) and event.get("jsonrpc") == "2.0"]
    if messages:
        return next((message for message in reversed(messages) if message.keys() & {"result", "error"}), None)
    return events


def read_events(media: str, body: bytes) -> tuple[list[Any], bool]:
    """Those that are JSON, and whether `[DONE]` came."""
    reader, events = Events(media), list[Any]()
    for event in reader.feed(body, is_last=True):
        if (data := reader.data_of(event)) == DONE:
            return events, True
        with suppress(ValueError, RecursionError):
            events.append(json.loads(data))
    return events, False


def merge_model(events: list[Any], *, is_done: bool) -> Merged | None:
    """None unless they are a model's."""
    with suppress(*MALFORMED):
        kinds = [event.get("type", "") for event in events]
        if "message_start" in kinds:
            whole = Merged("messages", _messages(events), "message_stop" in kinds)
        elif any(kind.startswith("response.") for kind in kinds):
            whole = Merged("responses", _responses(events), kinds[-1] in LAST_OF_RESPONSES)
        elif any("choices" in event for event in events):
            reply = _chat(events)
            whole = Merged("chat", reply, is_done or all(each["finish_reason"] for each in reply["choices"]))
        else:
            return None
        error = next((event for event in events if event.get("error") or event.get("type") == "error"), None)
        return Merged(whole.form, error, False, True) if error else whole
    return None


def _chat(events: list[Any]) -> dict[str, Any]:
    reply: dict[str, Any] = {"choices": []}
    for event in events:
        reply |= {key: value for key, value in event.items() if key != "choices" and (value or key not in reply)}
        _continue(reply, {"choices": event.get("choices") or []})
    if reply.get("object") == "chat.completion.chunk":
        reply["object"] = "chat.completion"
    for choice in reply["choices"]:
        choice.setdefault("finish_reason", None)
        if "delta" in choice:
            message = choice["message"] = {"role": "assistant", "content": None, **(choice.pop("delta") or {})}
            for call in message.get("tool_calls") or ():
                call.pop("index", None)
    return reply


def _continue(whole: dict[str, Any], part: dict[str, Any]) -> None:
    for key, value in part.items():
        old = whole.get(key)
        if isinstance(value, dict):
            whole[key] = old or {}
            _continue(whole[key], value)
        elif isinstance(value, list):
            whole[key] = old or []
            _continue_list(whole[key], value, default_index=0 if key == "choices" else None)
        elif isinstance(value, str) and isinstance(old, str) and key not in REPEATED:
            whole[key] = old + value
        elif old is None or value not in (None, ""):
            whole[key] = value


def _continue_list(whole: list[Any], parts: list[Any], default_index: int | None) -> None:
    for part in parts:
        index = part.get("index", default_index) if isinstance(part, dict) else None
        if not isinstance(index, int):
            whole.append(part)
            continue
        if (entry := next((each for each in whole if each.get("index") == index), None)) is None:
            whole.append(entry := {"index": index})
        _continue(entry, part)


def _messages(events: list[Any]) -> dict[str, Any]:
    reply: dict[str, Any] = {}
    blocks: dict[int, dict[str, Any]] = {}
    for event in events:
        match event.get("type"):
            case "message_start":
                reply = dict(event["message"])
            case "content_block_start":
                blocks[event["index"]] = dict(event["content_block"])
            case "content_block_delta":
                delta = {key: value for key, value in event["delta"].items() if key != "type"}
                _continue(blocks[event["index"]], {"citations": [delta["citation"]]} if "citation" in delta else delta)
            case "message_delta":
                usage = {key: value for key, value in (event.get("usage") or {}).items() if value is not None}
                reply |= {**event["delta"], "usage": {**(reply.get("usage") or {}), **usage}}
    for block in blocks.values():
        if text := block.pop("partial_json", ""):
            block["input"] = text  # It stays text if it is not JSON.
            with suppress(ValueError):
                block["input"] = json.loads(text)
    return {**reply, "content": [*(reply.get("content") or ()), *blocks.values()]}


def _responses(events: list[Any]) -> dict[str, Any]:
    reply: dict[str, Any] = {}
    items: dict[int, dict[str, Any]] = {}
    for event in events:
        reply = event.get("response") or reply
        match event.get("type"):
            case "response.output_item.added" | "response.output_item.done":
                items[event["output_index"]] = dict(event["item"])
            case "response.function_call_arguments.delta" if event["output_index"] in items:
                _continue(items[event["output_index"]], {"arguments": event["delta"]})
            case "response.output_text.delta" if event["output_index"] in items:
                item = items[event["output_index"]]
                parts = item["content"] = item.get("content") or []
                if event.get("content_index", 0) >= len(parts):
                    parts.append({"type": "output_text", "text": "", "annotations": []})
                _continue(parts[-1], {"text": event["delta"]})
    return {**reply, "output": reply.get("output") or list(items.values())}

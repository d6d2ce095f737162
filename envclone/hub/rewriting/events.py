"""Server-sent events and JSON lines, cut into their events."""

import json
import re
from typing import Any

SERVER_SENT_EVENTS = "text/event-stream"
JSON_LINES = ("application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonlines")
STREAMS = (SERVER_SENT_EVENTS, *JSON_LINES)
DONE = b"[DONE]"
LINE_END = rb"(?:\r\n|\n|\r(?!\n))"
# A last CR may be half of a CRLF. The LF then starts the next event as a blank line, which means nothing.
EVENT_END, JSON_LINE_END = re.compile(LINE_END * 2), re.compile(rb"\n")
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
TEXT_OR_INFINITY = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|Infinity')


def media_type(content_type: str | bytes) -> str:
    text = content_type.decode("latin-1") if isinstance(content_type, bytes) else content_type
    return text.partition(";")[0].strip().lower()


def json_text(value: Any, **options: Any) -> str:
    """A number too large for a float is read as infinite, which JSON can spell only as another such number."""
    text = json.dumps(value, **options)
    if "Infinity" not in text:
        return text
    return TEXT_OR_INFINITY.sub(lambda found: "1e999" if found[0] == "Infinity" else found[0], text)


def encode_json(value: Any) -> bytes:
    return json_text(value, separators=(",", ":")).encode()


def server_sent(value: Any, name: str | None = None) -> bytes:
    return (b"event: %b\n" % name.encode() if name else b"") + b"data: %b\n\n" % encode_json(value)


class Events:
    """Each event comes out as it was sent, with its ending."""

    def __init__(self, media: str) -> None:
        self.pending = bytearray()
        self._is_sse = media == SERVER_SENT_EVENTS

    def feed(self, data: bytes, *, is_last: bool = False) -> list[bytes]:
        pending, events, start = self.pending, [], 0
        searched = max(0, len(pending) - 3)
        pending += data
        for end in (EVENT_END if self._is_sse else JSON_LINE_END).finditer(pending, searched):
            events.append(bytes(pending[start : end.end()]))
            start = end.end()
        if is_last and start < len(pending):
            events.append(bytes(pending[start:]))
            start = len(pending)
        self.pending = pending[start:] if start else pending
        return events

    def data_of(self, event: bytes) -> bytes:
        if not self._is_sse:
            return event.strip()
        return b"\n".join(line.partition(b":")[2] for line in event.splitlines() if _is_data(line)).strip()

    def with_data(self, event: bytes, data: bytes) -> bytes:
        """Its name, id and comments stay."""
        if not self._is_sse:
            return data + event[len(event.rstrip(b"\r\n")) :]
        lines = event.splitlines(keepends=True)
        first, *others = (index for index, line in enumerate(lines) if _is_data(line))
        lines[first] = b"data: " + data + lines[first][len(lines[first].rstrip(b"\r\n")) :]
        dropped = set(others)
        return b"".join(line for index, line in enumerate(lines) if index not in dropped)


def _is_data(line: bytes) -> bool:
    return line.removeprefix(BYTE_ORDER_MARK).startswith(b"data:")

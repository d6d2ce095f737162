"""The bytes of a traced exchange as the messages that its two ends read."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, unquote_plus

import h11

from envclone.hub.ai.merging import merged
from envclone.hub.http.heads import parse_request
from envclone.hub.http.stream import HEAD_END, MAX_HEAD
from envclone.hub.rewriting.events import SERVER_SENT_EVENTS
from envclone.hub.watch.trace import Entry
from envclone.trials.observing.run import Message
from envclone.trials.traffic.decoding import NO_BODY, unpacked

FORM = "application/x-www-form-urlencoded"
LAST_EVENT = re.compile(rb'^data: ?(?:\[DONE\]|.*"type": ?"(?:message_stop|response\.completed)")', re.MULTILINE)


class UnreadableError(Exception):
    """Its text is the reason."""


@dataclass(frozen=True, repr=False)
class Decoded:
    method: str
    path: str
    headers: dict[bytes, bytes]
    status: int | None
    request: Message
    reply: Message | None


@dataclass(repr=False)
class _Framed:
    status: int | None = None
    headers: tuple[tuple[str, str], ...] = ()
    body: bytearray = field(default_factory=bytearray)
    is_whole: bool = False

    @property
    def content_type(self) -> str:
        return dict(self.headers).get("content-type", "").lower()

    def content(self) -> bytes:
        """One that broke off may well not unpack."""
        if (content := unpacked(bytes(self.body), self.headers)) is None and self.is_whole:
            raise UnreadableError(NO_BODY)
        return content or b""

    def text(self, content: bytes) -> str:
        return "\n".join([*(value for _, value in self.headers), content.decode(errors="replace")])


def decode(entry: Entry) -> Decoded:
    """Raises UnreadableError. The hub has found the request's head well-formed."""
    if (end := HEAD_END.search(entry.request)) is None:
        raise UnreadableError("the hub traced a request with no head")
    head = parse_request(entry.request[: end.end()])
    request = _framed(h11.Connection(h11.SERVER, MAX_HEAD), entry.request, is_closed=False)
    client = h11.Connection(h11.CLIENT, MAX_HEAD)
    client.send(h11.Request(method=head.method, target="/", headers=[("Host", "hub"), ("Upgrade", "any")]))
    reply = _framed(client, entry.reply, is_closed=entry.is_closed)
    address = f"{unquote(head.path)}?{unquote_plus(head.query)}"
    return Decoded(head.method, head.path, head.headers, reply.status, _request(request, address), _reply(reply))


def document_in(content_type: str, content: bytes) -> Any:
    """Its JSON, or what a stream of it amounts to, or None."""
    if (document := merged(content_type, content)) is not None:
        return document
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None


def _framed(connection: h11.Connection, data: bytes, *, is_closed: bool) -> _Framed:
    message = _Framed()
    if data:
        connection.receive_data(data)
    if is_closed:
        connection.receive_data(b"")
    with suppress(h11.ProtocolError):
        while not message.is_whole:
            match event := connection.next_event():
                case h11.Request() | h11.Response():
                    message.status = getattr(event, "status_code", None)
                    message.headers = tuple((name.decode(), value.decode("latin-1")) for name, value in event.headers)
                case h11.Data():
                    message.body += event.data
                case h11.EndOfMessage():
                    message.is_whole = True
                case h11.InformationalResponse():
                    continue
                case _:
                    break
    return message


def _request(framed: _Framed, address: str) -> Message:
    content = framed.content()
    document, text = document_in(framed.content_type, content), framed.text(content)
    is_form = document is None and framed.content_type.startswith(FORM)
    return Message(document, f"{address}\n{unquote_plus(text) if is_form else text}")


def _reply(framed: _Framed) -> Message | None:
    is_stream = framed.content_type.startswith(SERVER_SENT_EVENTS)
    if not (framed.is_whole or is_stream):
        return None
    content = framed.content()
    document = document_in(framed.content_type, content)
    # Clients of models and tools hang up at the last event, without waiting for the end of the body.
    is_tool_result = isinstance(document, dict) and "jsonrpc" in document
    if not (framed.is_whole or is_tool_result or LAST_EVENT.search(content)):
        return None
    text = framed.text(content)
    # A value may be spread over several events.
    return Message(document, f"{text}\n{json.dumps(document, ensure_ascii=False)}" if is_stream else text)

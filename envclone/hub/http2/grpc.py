"""What gRPC adds to HTTP/2: messages with a length in front, and a status in the trailers. No I/O."""

import json
import math
from urllib.parse import quote

from envclone.faults.edge import Answer
from envclone.faults.statuses import GRPC_CODES, grpc_status
from envclone.hub.http.answers import MESSAGE
from envclone.hub.http2.frames import Data, Head, Piece

PREFIX_SIZE = 5  # Whether the message is compressed, and its length.
EMPTY_MESSAGE = bytes(PREFIX_SIZE)
REPLY_HEADERS = ((b":status", b"200"), (b"content-type", b"application/grpc"))
# Clients turn down a reply whose trailers pass 8 KiB.
LONGEST_MESSAGE = 4096
UNESCAPED = "".join(chr(code) for code in range(0x21, 0x7F) if chr(code) != "%")


def is_grpc(content_type: bytes) -> bool:
    """Not gRPC-Web, which is plain HTTP with its status in the body."""
    return content_type.partition(b";")[0].partition(b"+")[0].strip().lower() == b"application/grpc"


def trailers(status: str, message: str = MESSAGE, *, has_begun: bool) -> Head:
    """Before a reply has begun they stand alone, which is the only form that a channel retries."""
    headers = [*(() if has_begun else REPLY_HEADERS), (b"grpc-status", b"%d" % GRPC_CODES[status])]
    return Head([*headers, (b"grpc-message", _escape(message))] if status != "OK" else headers, is_last=True)


def reply_for(answer: Answer) -> list[Piece]:
    """Raises ValueError for a body that gRPC cannot carry, since the hub knows no message's fields."""
    status, body = grpc_status(answer.status), {} if answer.json is None else json.loads(answer.json)
    if status == "OK":
        if body != {}:
            raise ValueError("with the status OK, json can only be {}: a message with every field at its default")
        return [Head(REPLY_HEADERS), Data(EMPTY_MESSAGE), trailers(status, has_begun=True)]
    if not isinstance(body, dict) or body.keys() - {"message"} or not isinstance(body.get("message", ""), str):
        raise ValueError(f"with the status {status}, json can only be {{message: TEXT}}: the status's message")
    if len(_escape(message := body.get("message", MESSAGE))) > LONGEST_MESSAGE:
        raise ValueError(f"a status's message can have at most {LONGEST_MESSAGE} bytes, once percent-encoded")
    headers = list(trailers(status, message, has_begun=False).headers)
    if answer.retry_after is not None:
        headers.append((b"grpc-retry-pushback-ms", b"%d" % math.ceil(answer.retry_after * 1000)))
    return [Head(headers, is_last=True)]


def _escape(message: str) -> bytes:
    return quote(message, UNESCAPED, errors="replace").encode()


class Messages:
    """Follows one direction of a call."""

    def __init__(self) -> None:
        self._prefix = b""
        self._left = 0

    @property
    def missing(self) -> int:
        """The fewest bytes that can finish the message under way."""
        return PREFIX_SIZE - len(self._prefix) if self._prefix else self._left

    def starts(self, data: bytes) -> list[int]:
        """Where messages begin in the next bytes."""
        starts, at = [], self._left
        while at < len(data):
            if not self._prefix:
                starts.append(at)
            more = data[at : at + PREFIX_SIZE - len(self._prefix)]
            self._prefix, at = self._prefix + more, at + len(more)
            if len(self._prefix) == PREFIX_SIZE:
                self._prefix, at = b"", at + int.from_bytes(self._prefix[1:], "big")
        self._left = at - len(data)
        return starts

"""Where `Cut` and `EndStream` end a reply's body. No I/O."""

from collections.abc import Sequence
from typing import NamedTuple

from envclone.faults.edge import Cut, EndStream
from envclone.hub.ai.asking import Asking
from envclone.hub.cuts import bytes_allowed
from envclone.hub.hits import Hit
from envclone.hub.http.bodies import BodyUntilClose, SizedBody
from envclone.hub.http.early_end import EarlyEnd
from envclone.hub.http.heads import ReplyHead
from envclone.hub.http2.frames import Head
from envclone.hub.http2.grpc import Messages

LONGEST_LENGTH = 20  # digits


class Stop(NamedTuple):
    size: int
    """What the caller may still have of these bytes."""
    last_event: bytes | None = None
    """What the caller gets in place of the rest, if the body is to end well-formed."""
    is_error: bool = False


class Cutter:
    """Sees all of a body, since a fault that begins in the middle must know where the next event starts."""

    def __init__(self, hits: Sequence[Hit], asking: Asking) -> None:
        """`hits` changes as faults begin and end."""
        self._hits, self._asking = hits, asking
        self._messages = Messages()
        self._events: EarlyEnd | None = None

    def expect_plain_body(self, head: Head, status: int) -> Head:
        """Its events are then those of HTTP/1. Return the head that the caller is to get."""
        headers = dict(head.headers)
        length = headers.get(b"content-length", b"")
        body = SizedBody(int(length)) if length.isdigit() and len(length) < LONGEST_LENGTH else BodyUntilClose()
        self._events = EarlyEnd(self._hits, ReplyHead(status, headers), body, self._asking.error_event)
        if head.is_last or not self._events.may_end_well_formed:
            return head
        self._events.promised_to_close = True  # A length would give a silent end away.
        return Head([header for header in head.headers if header[0] != b"content-length"])

    def cut(self, data: bytes) -> Stop | None:
        """Land the hit that ends the body within these bytes, if one does."""
        limits = [hit.action.size - hit.passed for hit in self._hits if isinstance(hit.action, Cut)]
        within = data[: min(limits, default=len(data))]
        starts = [] if self._events else self._messages.starts(within)
        size = self._events.size_allowed(within) if self._events else self._pass_messages(starts, len(within))
        if size < len(within):
            if self._events:
                return Stop(size, self._events.last_event)
            endings = [hit.action.ending for hit in self._hits if hit.landed and isinstance(hit.action, EndStream)]
            return Stop(size, b"" if "silent" in endings else None, "error" in endings)
        if limits and starts and size + self._messages.missing > min(limits):
            # Part of a message is of no use to a caller, and gRPC for Go would report it as INTERNAL.
            bytes_allowed(self._hits, min(limits) + 1)
            return Stop(starts[-1])
        return Stop(size) if self._hits and bytes_allowed(self._hits, len(data)) < len(data) else None

    def _pass_messages(self, starts: list[int], size: int) -> int:
        for start in starts:
            for hit in self._hits:
                if isinstance(hit.action, EndStream):
                    if hit.passed >= hit.action.events:
                        hit.land()
                        return start
                    hit.passed += 1
        return size

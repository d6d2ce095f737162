"""Tracing one connection. A reply counts only once it is written, since a caller may give up on one that is held."""

import time
from collections.abc import Callable

from envclone.hub.hits import Encounter
from envclone.hub.peer import Peer
from envclone.hub.route import Route
from envclone.hub.watch.records import MOST_MESSAGE_BYTES
from envclone.hub.watch.trace import MOST_BYTES, Entry, Loss, Tracer


class _Flow:
    """The bytes toward one end."""

    def __init__(self, peer: Peer, on_sent: Callable[[bytes], None], on_written: Callable[[], None]) -> None:
        self.sent, self.written, self.is_closed = peer.bytes_waiting, 0, False
        self._on_sent, self._on_written = on_sent, on_written
        peer.watcher = self

    def note_sent(self, data: bytes) -> None:
        self.sent += len(data)
        self._on_sent(data)

    def note_written(self, size: int) -> None:
        self.written += size
        self._on_written()

    def note_closed(self) -> None:
        self.is_closed = True
        self._on_written()


class Traced:
    """One exchange, in the bytes of the wire: heads first, and bodies still chunked and compressed."""

    def __init__(self, trail: "Trail", encounter: Encounter) -> None:
        self._trail, self._encounter, self._began = trail, encounter, time.monotonic()
        self._request, self._reply = bytearray(), bytearray()
        self._request_start, self._reply_start = trail.to_callee.sent, 0
        self._delivered, self._is_last = 0, False

    def add_request(self, data: bytes) -> None:
        """What the callee is sent. If a fault keeps it from the callee, what the caller sent."""
        self._add(self._request, data)

    def add_reply(self, data: bytes, *, is_last: bool) -> None:
        """What the caller is about to be sent, whoever made it."""
        if not self._reply:
            self._reply_start = self._trail.to_caller.sent
        self._is_last = is_last
        self._add(self._reply, data)
        if not data:
            self.catch_up()

    def catch_up(self) -> None:
        flow = self._trail.to_caller
        if self._reply and self._trail.caller_waits:
            self._delivered = max(0, min(len(self._reply), flow.written - self._reply_start))
            if flow.is_closed or (self._is_last and self._delivered == len(self._reply)):
                self.finish(is_closed=flow.is_closed)

    def finish(self, *, is_closed: bool = False) -> None:
        trail, request, reply = self._trail, bytes(self._request), bytes(self._reply[: self._delivered])
        if self._forget() and request:
            edge, marks = self._encounter.exchange.edges[0], trail.tracer.marks(self._encounter.hits)
            reached = trail.to_callee.written > self._request_start
            trail.tracer.keep(Entry(edge, self._began, time.monotonic(), request, reply, reached, is_closed, marks))

    def _add(self, message: bytearray, data: bytes) -> None:
        tracer = self._trail.tracer
        if self not in self._trail.open:
            return
        message += data
        tracer.size += len(data)
        if (is_too_large := len(message) > MOST_MESSAGE_BYTES) or tracer.size > MOST_BYTES:
            tracer.miss(self._encounter.exchange.edges[0], Loss.TOO_LARGE if is_too_large else Loss.NO_ROOM)
            self._forget()

    def _forget(self) -> bool:
        """Return whether it was still open."""
        if is_open := self in self._trail.open:
            del self._trail.open[self]
            self._trail.tracer.size -= len(self._request) + len(self._reply)
            self._request, self._reply = bytearray(), bytearray()
        return is_open


class Trail:
    def __init__(self, tracer: Tracer, route: Route, caller: Peer, callee: Peer, is_read: Callable[[], bool]) -> None:
        """`is_read` says whether the hub is following the connection's requests."""
        self.tracer, self.open = tracer, dict[Traced, None]()
        self._route, self._caller, self._callee, self._is_read = route, caller, callee, is_read
        self.to_caller = _Flow(caller, self._note_sent, self._catch_up)
        self.to_callee = _Flow(callee, self._note_sent, lambda: None)

    @property
    def caller_waits(self) -> bool:
        """One that has only half-closed cannot be told from one that gave up, and HTTP clients do not half-close."""
        return not self._caller.has_ended

    def begin(self, encounter: Encounter) -> Traced | None:
        """Call it before any of the request is sent on."""
        if not self.tracer.watches(encounter.exchange.edges):
            return None
        traced = Traced(self, encounter)
        self.open[traced] = None
        return traced

    def end(self, connection: Encounter) -> None:
        """Keep what is under way as far as it got, and what faults did to the `connection` as a whole."""
        self._caller.watcher = self._callee.watcher = None
        for traced in list(self.open):
            traced.finish()
        hits = [hit for hit in connection.hits if hit.landed and hit.rule in self.tracer.rule_ids]
        if marks := self.tracer.marks(hits):
            began = min(hit.at for hit in hits)
            self.tracer.keep(Entry(self._route.edge, began, time.monotonic(), b"", b"", False, False, marks))

    def _catch_up(self) -> None:
        for traced in list(self.open):
            traced.catch_up()

    def _note_sent(self, data: bytes) -> None:
        # Nothing reaches a callee that has gone, and the parting 408 of an idle server is no traffic.
        if not self._is_read() and not self._callee.has_ended and not data.startswith(b"HTTP/1.1 408"):
            self.tracer.miss(self._route.edge, Loss.UNREAD)

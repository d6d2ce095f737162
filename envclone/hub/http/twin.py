"""The second delivery of a request, for `Repeat`."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from envclone.hub.backends import Destination
from envclone.hub.delay_line import Hold
from envclone.hub.hits import Hit
from envclone.hub.http.bodies import NotHttpError
from envclone.hub.http.heads import RequestHead, parse_reply
from envclone.hub.http.stream import REPLY_START, MessageStream
from envclone.hub.lane import Lane

MAX_REQUEST_BYTES = 16 << 20
# The first reply waits for the second, so that a caller with its reply can rely on both having been handled.
# A callee that serves one connection at a time would keep it waiting for ever.
LONGEST_HOLD_SECONDS = 1.0
# To hang up sooner could cancel the callee's work.
PATIENCE_SECONDS = 30.0
READ_SIZE = 64 << 10


class Twin:
    """Goes on a connection of its own, once the callee has begun to answer the original, so it is never first."""

    def __init__(self, hits: Sequence[Hit], head: RequestHead, lane: Lane, original: Destination) -> None:
        self._hits, self._head, self._lane, self._original = hits, head, lane, original
        self._request: bytearray | None = bytearray()
        self._is_whole = self._is_answered = False
        self._holds: list[Hold] = []
        self._flush: Callable[[], None] = lambda: None

    def add(self, data: bytes, *, is_last: bool) -> None:
        if self._request is None:
            return
        self._request += data
        self._is_whole = is_last
        if len(self._request) > MAX_REQUEST_BYTES:
            self._request = None
            for hit in self._hits:
                hit.rule.unread += 1
        self._send_when_due()

    def original_answered(self, holds: list[Hold], flush: Callable[[], None]) -> None:
        """`holds` are those of the reply's first bytes, and `flush` looks at them again."""
        self._is_answered = True
        for hit in self._send_when_due():
            holds.append(Hold(replace(hit, landed=True), LONGEST_HOLD_SECONDS))  # To wait is not yet to have fired.
        self._holds, self._flush = holds, flush

    def _send_when_due(self) -> list[Hit]:
        if self._request is None or not (self._is_whole and self._is_answered):
            return []
        request, self._request = bytes(self._request), None
        hits = [hit for hit in self._hits if hit.rule.in_force]
        for hit in hits:
            task = asyncio.get_running_loop().create_task(self._deliver(request, hit))
            self._lane.errands.add(task)
            task.add_done_callback(self._lane.errands.discard)
        return hits

    async def _deliver(self, request: bytes, hit: Hit) -> None:
        # Before Python 3.11, asyncio's timeout is not the built-in one.
        with suppress(OSError, NotHttpError, asyncio.TimeoutError):
            await asyncio.wait_for(self._exchange(request, hit), PATIENCE_SECONDS)
        if not hit.landed:
            hit.rule.unread += 1
        self._release(hit)

    def _replica_for(self, hit: Hit) -> int | None:
        """A fault on one replica must leave the others alone, and a copy must not slip past such a fault."""
        if any(strand.callee for strand in hit.rule.rule.strands):
            return self._original.replica
        lane = self._lane
        strands = (strand for armed in lane.rules for strand in armed.rule.strands)
        return lane.backends.after(self._original.replica, {s.callee for s in strands if s.edge in lane.route.edges})

    async def _exchange(self, request: bytes, hit: Hit) -> None:
        reader, writer = await asyncio.open_connection(*self._lane.backends.address_of(self._replica_for(hit)))
        try:
            writer.write(request)
            reply = MessageStream(REPLY_START)
            await self._read_final_head(reader, reply)
            hit.land()  # Only an answer shows that the callee got it.
            self._release(hit)
            while reply.body is not None and (data := await reader.read(READ_SIZE)):
                reply.pending += data
                reply.take_body()
        finally:
            writer.transport.abort()

    async def _read_final_head(self, reader: asyncio.StreamReader, reply: MessageStream) -> None:
        while True:
            if head := reply.peek_head():
                parsed = parse_reply(head)
                if parsed.status >= 200:
                    reply.take_message(len(head), parsed.body(self._head))
                    return
                reply.take(len(head))
            elif data := await reader.read(READ_SIZE):
                reply.pending += data
            else:
                raise ConnectionResetError

    def _release(self, hit: Hit) -> None:
        self._holds[:] = [hold for hold in self._holds if hold.hit.rule is not hit.rule]
        self._flush()

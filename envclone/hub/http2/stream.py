"""One call's stream on one side of the hub: what waits to be written to it, and both of its windows."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from envclone.hub.delay_line import MAX_DELAYED_BYTES, PARCEL_OVERHEAD, DelayLine, Hold, Parcel
from envclone.hub.http2 import frames
from envclone.hub.http2.frames import DEFAULT_WINDOW, FRAME_SIZE, Data, Frame, Head, Piece, Reset
from envclone.hub.pacing import Pace

if TYPE_CHECKING:
    from envclone.hub.http2.side import Side

# A sender gets as much window as its receiver has left, within these bounds. The lower is what a stall costs the hub.
LEAST_WINDOW, MOST_WINDOW = DEFAULT_WINDOW, 1 << 20
DELAYED_WINDOW = 256 << 10
HEADER_OVERHEAD = 32  # As HPACK counts.


class Stream:
    def __init__(self, side: "Side", id: int, on_piece: Callable[[Piece], None], on_close: Callable[[], None]) -> None:
        self.side, self.id = side, id
        self.partner: Stream | None = None
        """Where its data goes, and comes from. With none, data is taken as fast as it comes."""
        self.has_ended = False  # It will send nothing more.
        self.is_finished = False  # The hub has given it a last piece, which may still be waiting.
        self.is_closed = False
        self.wrote_head = self.wrote_last = False
        self._on_piece, self._on_close = on_piece, on_close
        self._loop = asyncio.get_running_loop()
        self._window = side.initial_window
        self._granted = self._last_grant = DEFAULT_WINDOW
        self._pieces: deque[Piece] = deque()
        self._line = DelayLine()  # Has a parcel for each piece, and says when its bytes are due.
        self._due: bytes | None = None  # Out of the line, and waiting for a window.
        self._written = 0  # Of the oldest piece.
        self._waiting = 0
        self._unmetered = 0  # What no window has bounded, since the last time that nothing waited.
        self._is_delayed = False
        self._timer: asyncio.TimerHandle | None = None
        side.streams[id] = self

    @property
    def is_waiting(self) -> bool:
        return bool(self._pieces)

    def receive(self, piece: Piece, size: int = 0) -> None:
        self._granted -= size
        if isinstance(piece, Reset):
            self.has_ended = True
            self._on_piece(piece)
            self.close()
        elif not self.has_ended:
            self.has_ended = piece.is_last
            self._on_piece(piece)
            self._close_if_done()
            self.grant()

    def send(self, piece: Piece, holds: Sequence[Hold] = (), paces: Sequence[Pace] = ()) -> None:
        if self.is_closed or (self.is_finished and not isinstance(piece, Reset)):
            return
        self.is_finished = piece.is_last
        body = piece.body if isinstance(piece, Data) else b""
        parcel = Parcel(body, self._loop.time(), holds, paces if body else ())
        parcel.land()
        self._is_delayed = bool(holds)
        self._pieces.append(piece)
        self._line.add(parcel)
        self._count_waiting(len(body) + PARCEL_OVERHEAD)
        self.pump()
        if self._pieces and not body:
            headers = piece.headers if isinstance(piece, Head) else ()
            self._count_unmetered(
                PARCEL_OVERHEAD + sum(len(name) + len(value) + HEADER_OVERHEAD for name, value in headers)
            )

    def discard_waiting(self) -> None:
        self._pieces.clear()
        self._line.clear()
        self._due, self._written, self.is_finished = None, 0, self.wrote_last
        self._count_waiting(-self._waiting)
        self._count_unmetered(-self._unmetered)
        self._stop_waiting()

    def reset(self, code: int) -> None:
        """At once, ahead of whatever waits."""
        self.discard_waiting()
        self.send(Reset(code))

    def close(self) -> None:
        if not self.is_closed:
            self.is_closed = True
            self.discard_waiting()
            del self.side.streams[self.id]
            if self.partner:
                self.partner.grant()
            self._on_close()

    def widen(self, increment: int) -> None:
        self._window += increment
        self.pump()

    def pump(self) -> None:
        """Write what is due, as far as the windows allow."""
        self._stop_waiting()
        now = self._loop.time()
        while self._pieces:
            if self._due is None:
                self._due = self._line.take_due(now)
            if self._due is None:
                self._timer = self._loop.call_at(max(now, self._line.next_due or now), self._wake)
                break
            if not self._write(self._pieces[0], self._due):
                self.side.stalled[self] = None
                break
        if self._unmetered and not self._pieces:
            self._count_unmetered(-self._unmetered)
        self._close_if_done()
        if self.partner:
            self.partner.grant()

    def grant(self) -> None:
        """Let it send more, if its partner has room."""
        if self._granted > self._last_grant // 2 or self.has_ended or self.is_closed:
            return
        room = self.partner.room if self.partner and not self.partner.is_closed else MOST_WINDOW
        if room - self._granted >= FRAME_SIZE:
            self.side.write(frames.numbered(frames.WINDOW_UPDATE, self.id, room - self._granted))
            self._granted = self._last_grant = room

    @property
    def room(self) -> int:
        """A delay must not limit bandwidth, so what it holds is not counted."""
        if self._line.is_full:
            return 0
        if self._is_delayed and self._due is None and self.side.waiting_bytes < MAX_DELAYED_BYTES:
            return DELAYED_WINDOW
        return min(max(self._window, LEAST_WINDOW), MOST_WINDOW) - self._waiting

    def _write(self, piece: Piece, due: bytes) -> bool:
        """Return whether the windows let all of it through."""
        side = self.side
        if isinstance(piece, Reset):
            if not (self.wrote_last and self.has_ended):
                side.write(frames.numbered(frames.RST_STREAM, self.id, piece.code))
            self.close()
            return True
        if isinstance(piece, Head):
            side.write_head(self.id, piece)
            side.pieces_out += 1
            self.wrote_head = True
        else:
            size = max(0, min(len(due), self._window, side.window))
            if size or not due:
                self._write_data(due[:size], is_last=piece.is_last and self._written + size == len(piece.body))
            if size < len(due):
                self._due = due[size:]
                return False
        self._due = None
        if isinstance(piece, Head) or self._written == len(piece.body):
            self._pieces.popleft()
            self._written, self.wrote_last = 0, piece.is_last
            self._count_waiting(-PARCEL_OVERHEAD)
        return True

    def _write_data(self, body: bytes, *, is_last: bool) -> None:
        for start in range(0, len(body) or 1, FRAME_SIZE):
            flags = frames.END_STREAM if is_last and start + FRAME_SIZE >= len(body) else 0
            self.side.write(Frame(frames.DATA, flags, self.id, body[start : start + FRAME_SIZE]))
        self.side.pieces_out += 1
        self.side.window -= len(body)
        self._window -= len(body)
        self._written += len(body)
        self._count_waiting(-len(body))

    def _count_waiting(self, change: int) -> None:
        self._waiting += change
        self.side.waiting_bytes += change

    def _count_unmetered(self, change: int) -> None:
        self._unmetered += change
        self.side.unmetered_bytes += change

    def _close_if_done(self) -> None:
        if self.wrote_last and self.has_ended:
            self.close()

    def _stop_waiting(self) -> None:
        self.side.stalled.pop(self, None)
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _wake(self) -> None:
        self.pump()
        self.side.settle()

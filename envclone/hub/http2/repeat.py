"""A call's request, kept so that the callee can have it a second time."""

from collections.abc import Callable

from envclone.hub.delay_line import PARCEL_OVERHEAD
from envclone.hub.hits import Hit
from envclone.hub.http.twin import MAX_REQUEST_BYTES
from envclone.hub.http2.frames import CANCEL, Data, Piece, Reset
from envclone.hub.http2.stream import Stream

Opener = Callable[[Callable[[Piece], None]], Stream | None]
"""Opens a stream to the callee, unless that takes no more."""


class Repetition:
    """Each copy follows the last one's reply, so that the call never has two streams to the callee."""

    def __init__(self, hits: list[Hit], open_stream: Opener, on_missed: Callable[[Hit], None]) -> None:
        self._hits = list(hits)
        self._open_stream, self._on_missed = open_stream, on_missed
        self._request: list[Piece] = []
        self._size = 0
        self._stream: Stream | None = None

    def keep(self, piece: Piece) -> None:
        self._size += PARCEL_OVERHEAD + (len(piece.body) if isinstance(piece, Data) else 0)
        if self._size <= MAX_REQUEST_BYTES:
            self._request.append(piece)
        else:
            self._request.clear()

    def run(self, then: Callable[[], None]) -> None:
        self._hits = [hit for hit in self._hits if hit.rule.in_force]
        if not self._hits:
            then()
            return
        hit = self._hits.pop()

        def discard(piece: Piece) -> None:
            if not isinstance(piece, Reset):
                hit.land()
            if piece.is_last and self._stream is stream:
                if not hit.landed:
                    self._on_missed(hit)
                self.cancel()
                self.run(then)

        is_whole = bool(self._request) and self._request[-1].is_last
        stream = self._stream = self._open_stream(discard) if is_whole else None
        if stream is None:
            self._on_missed(hit)
            self.run(then)
        else:
            for piece in self._request:
                stream.send(piece)

    def abandon(self) -> None:
        """The callee has gone, so the reply waits no longer."""
        if self._stream:
            self._stream.receive(Reset(CANCEL))

    def cancel(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.reset(CANCEL)

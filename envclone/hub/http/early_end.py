"""Ending a reply's body early, for `EndStream`. No I/O."""

import re
from collections.abc import Sequence

from envclone.faults.edge import EndStream
from envclone.hub.hits import Hit
from envclone.hub.http.answers import MESSAGE
from envclone.hub.http.bodies import Body, BodyUntilClose, ChunkedBody, SizedBody
from envclone.hub.http.heads import ReplyHead
from envclone.hub.peer import Ending
from envclone.hub.rewriting.events import SERVER_SENT_EVENTS, STREAMS, encode_json, media_type, server_sent
from envclone.hub.rewriting.wrapping import LAST_CHUNK, chunk

PLAIN_ERROR = {"error": {"message": MESSAGE}}
FRAMING_HEADER = re.compile(rb"^(?:content-length|connection|keep-alive):.*\n", re.IGNORECASE | re.MULTILINE)


class EarlyEnd:
    """Follows one body from where `body` stands. It ends it only on seeing more than is allowed, never on a guess."""

    def __init__(self, hits: Sequence[Hit], reply: ReplyHead, body: Body, error_event: bytes | None = None) -> None:
        """`hits` may grow while the body passes. `error_event` is the server-sent one of the request's own API."""
        self.ending: Ending | None = None  # What the caller's connection is to get, once a hit has landed.
        self.last_event: bytes | None = None  # What takes the place of the rest, if the body ends well-formed.
        self.promised_to_close = False
        self._hits, self._body = hits, body
        media = media_type(reply.headers.get(b"content-type", b""))
        is_readable = reply.headers.get(b"content-encoding", b"identity").lower() == b"identity"
        self._has_lines = is_readable and media in STREAMS
        self._line_is_event = media != SERVER_SENT_EVENTS
        self._error_event = error_event
        self._line_start: int | None = None  # The first byte of the line that is passing.
        self._is_in_event = False
        self._until_halfway = body.remaining // 2 if isinstance(body, SizedBody) and not self._has_lines else None
        self._writes_chunks = False
        self._framing = b""

    @property
    def may_end_well_formed(self) -> bool:
        return any(self._last_event_for(action) is not None for _, action in self._live_hits())

    def pass_head(self, head: bytes) -> bytes:
        """A length would give a silent end away, and so would a closed connection that the caller meant to keep."""
        if self._body.finished or not self.may_end_well_formed:
            return head
        self.promised_to_close = True
        return FRAMING_HEADER.sub(b"", head).rstrip(b"\r\n") + b"\r\nConnection: close\r\n\r\n"

    def pass_body(self, data: bytes) -> bytes:
        if isinstance(self._body, ChunkedBody):
            return self._pass_chunks(self._body, data)
        return data[: self.size_allowed(data)] + (self.last_event or b"")

    def size_allowed(self, data: bytes) -> int:
        """Of a body that has no chunks."""
        return self._allowed(data, ends_chunk=True) if data else 0

    def _pass_chunks(self, body: ChunkedBody, data: bytes) -> bytes:
        """Write the chunks anew, since the end may fall inside one whose size would already have been sent."""
        passed, position = bytearray(), 0
        while position < len(data) and self.ending is None:
            self._writes_chunks = self._writes_chunks or body.is_between_chunks
            ahead, piece = body.payload_ahead, bytes(body.take_piece(data, position))
            position += len(piece)
            if not self._writes_chunks:
                passed += piece  # The rest of the chunk that was under way when the fault began.
            elif not ahead:
                passed += self._pass_framing(body, piece)
            elif size := self._allowed(piece, ends_chunk=not body.payload_ahead):
                passed += b"%x\r\n%b\r\n" % (size, piece[:size])
        return bytes(passed) + (b"" if self.last_event is None else chunk(self.last_event) + LAST_CHUNK)

    def _pass_framing(self, body: ChunkedBody, piece: bytes) -> bytes:
        """Keep only the last chunk and the trailers."""
        line = self._framing + piece
        self._framing = b"" if line.endswith(b"\n") else line
        return line if body.is_past_payload and not self._framing else b""

    def _allowed(self, payload: bytes, *, ends_chunk: bool) -> int:
        if self._has_lines:
            return self._allowed_of_lines(payload)
        if self._until_halfway is not None:
            room = max(0, self._until_halfway)
            self._until_halfway -= len(payload)
            return room if room < len(payload) and self._ends_here(is_halfway=True) else len(payload)
        if self._ends_here():
            return 0
        if ends_chunk:
            self._count_event()
        return len(payload)

    def _allowed_of_lines(self, payload: bytes) -> int:
        """Blank lines and comments are no events, and to lose one is no loss."""
        position = 0
        while position < len(payload):
            if self._line_start is None:
                self._line_start = payload[position]
                if self._line_start not in b"\r\n:" and not self._is_in_event:
                    if self._ends_here():
                        return position
                    self._is_in_event = True
            position = payload.find(b"\n", position) + 1
            if not position:
                break
            if self._is_in_event and (self._line_is_event or self._line_start in b"\r\n"):
                self._is_in_event = False
                self._count_event()
            self._line_start = None
        return len(payload)

    def _count_event(self) -> None:
        for hit, _ in self._live_hits():
            hit.passed += 1

    def _ends_here(self, *, is_halfway: bool = False) -> bool:
        states_length = isinstance(self._body, SizedBody) and not self.promised_to_close
        for hit, action in self._live_hits():
            if (is_halfway or hit.passed >= action.events) and not (action.ending == "silent" and states_length):
                hit.land()
                self.last_event = None if states_length else self._last_event_for(action)
                ends_by_closing = not states_length and isinstance(self._body, SizedBody | BodyUntilClose)
                self.ending = Ending.RESET if self.last_event is None and ends_by_closing else Ending.FIN
                return True
        return False

    def _last_event_for(self, action: EndStream) -> bytes | None:
        """A body that has no events cannot report an error, and is aborted."""
        if action.ending != "error" or not self._has_lines:
            return b"" if action.ending == "silent" else None
        if self._line_is_event:
            return encode_json(PLAIN_ERROR) + b"\n"
        return self._error_event or server_sent(PLAIN_ERROR, "error")

    def _live_hits(self) -> list[tuple[Hit, EndStream]]:
        return [(hit, hit.action) for hit in self._hits if isinstance(hit.action, EndStream) and hit.rule.in_force]

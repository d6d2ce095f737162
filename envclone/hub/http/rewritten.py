"""HTTP/1 messages under `Rewrite`. Each keeps its kind of framing, so the relay can treat it like any other."""

from copy import deepcopy
from typing import NamedTuple

from envclone.hub.http.bodies import Body, ChunkedBody, SizedBody
from envclone.hub.http.heads import ReplyHead, RequestHead, parse_reply
from envclone.hub.rewriting import wrapping
from envclone.hub.rewriting.bodies import StreamEditor, edit_body, may_hide_fields, media_of
from envclone.hub.rewriting.editor import Editor
from envclone.hub.rewriting.events import BYTE_ORDER_MARK, STREAMS
from envclone.hub.rewriting.wrapping import LAST_CHUNK, MOST_BODY_BYTES, READABLE_CODINGS, Decoder, UnreadableError


class Piece(NamedTuple):
    data: bytes
    head_size: int = 0


def rewritten_request(
    editor: Editor, head: RequestHead, data: bytes, body: bytes | None, *, reads_reply: bool
) -> bytes:
    """`data` starts with the head, and is the whole request unless `body` is None."""
    first, rest = data[: head.size], data[head.size :]
    if body is None:
        editor.miss()
    elif editor.edits and (edited := edit_body(editor, head.headers, body)) is not None:
        first, rest = wrapping.head_for(first, head.headers, edited), wrapping.framed(head.headers, edited)
    offered = head.headers.get(b"accept-encoding", b"").lower().split(b",")
    readable = [each.strip() for each in offered if each.partition(b";")[0].strip() in READABLE_CODINGS]
    if reads_reply and len(readable) < len(offered):
        first = wrapping.with_header(first, b"accept-encoding", b", ".join(readable) or b"identity")
    # A 304 would leave a cache with the true value. AWS's clients sign these headers.
    if reads_reply and head.method == "GET" and not editor.is_aws:
        for name in (b"if-none-match", b"if-modified-since"):
            first = wrapping.with_header(first, name, None) if name in head.headers else first
    return first + rest


class RewrittenReply:
    """Holds a reply until it is whole, passes a stream on event by event, or has given up and passes it as it is."""

    def __init__(self, editor: Editor, request: RequestHead, head: ReplyHead, under_way: Body | None = None) -> None:
        self.editor, self.head = editor, head
        self.sent_body = deepcopy(under_way)
        """Where the caller stands in the body, once it has been sent the head."""
        self._request, self._body = request, deepcopy(under_way) or head.body(request)
        self._held: Piece | None = None
        self._raw, self._payload = bytearray(), bytearray()
        self._stream: StreamEditor | None = None
        self._is_in_old_chunk = isinstance(under_way, ChunkedBody) and not under_way.is_between_chunks
        coding, media = wrapping.coding_of(head.headers), media_of(head.headers)
        is_stream = media in STREAMS and not isinstance(self._body, SizedBody)
        is_readable = not coding if under_way else coding in READABLE_CODINGS
        self._decoder = Decoder(coding if is_readable else b"")
        if is_stream and is_readable:
            self._stream = StreamEditor(editor, media, is_under_way=under_way is not None)
        elif under_way is None and is_readable:
            self._held = Piece(b"")
        elif is_stream or not (under_way or self._body.finished):
            editor.miss()

    def feed(self, data: bytes, head_size: int, *, is_last: bool) -> Piece:
        """Take the callee's next bytes, and return the caller's. Raises UnreadableError if a stream cannot go on."""
        if self._stream:
            head = wrapping.head_for(data[:head_size], self.head.headers, None) if head_size else b""
            piece = Piece(head + self._pass_events(self._stream, data[head_size:], is_last), len(head))
        elif self._held is not None:
            piece = self._hold(self._held, data, head_size, is_last)
        else:
            piece = Piece(data, head_size)
        return self._sent(piece)

    def release(self, *, is_awaited: bool) -> Piece:
        """What it holds of a reply that will not be whole."""
        if is_awaited and self._stream and self._stream.holds_events:  # The caller may act on them all the same.
            self.editor.miss()
        return self._sent(Piece(self._framed(self._stream.release())) if self._stream else self._unchanged())

    def _hold(self, held: Piece, data: bytes, head_size: int, is_last: bool) -> Piece:
        if head_size:
            held = self._held = Piece(data[:head_size], head_size)
        self._raw += data[head_size:]
        self._payload += wrapping.payload_of(self._body, data[head_size:])[0]
        headers, status = self.head.headers, self.head.status
        if not self.editor.edits:
            return self._unchanged()
        if len(self._raw) > MOST_BODY_BYTES or (status == 206 and "json" in media_of(headers)):
            self.editor.miss()
            return self._unchanged()
        if is_last:
            if (edited := edit_body(self.editor, headers, bytes(self._payload), status)) is None:
                return self._unchanged()
            head = wrapping.head_for(held.data, headers, edited)
            return Piece(head + wrapping.framed(headers, edited), len(head))
        if self._is_not_json():  # It may never end, so it must not be held.
            if may_hide_fields(headers, status):
                self.editor.miss()
            return self._unchanged()
        return Piece(b"")

    def _is_not_json(self) -> bool:
        media, start = media_of(self.head.headers), self._payload[:1024].removeprefix(BYTE_ORDER_MARK).lstrip()
        if "json" in media or media in STREAMS or wrapping.coding_of(self.head.headers):
            return False
        return bool(start) and not start.startswith((b"{", b"["))

    def _unchanged(self) -> Piece:
        held, raw = self._held or Piece(b""), bytes(self._raw)
        self._held, self._raw, self._payload = None, bytearray(), bytearray()
        return Piece(held.data + raw, held.head_size)

    def _pass_events(self, stream: StreamEditor, data: bytes, is_last: bool) -> bytes:
        body, start = self._body, 0
        # The size of the chunk that was under way when the fault began has been sent, so that one cannot change.
        while self._is_in_old_chunk and isinstance(body, ChunkedBody) and start < len(data):
            start += len(body.take_piece(data, start))
            self._is_in_old_chunk = not (body.is_between_chunks or body.finished)
        if start and body.finished:
            return data
        try:
            plain = self._decoder.decode(wrapping.payload_of(body, data[start:])[0])
        except UnreadableError:
            self.editor.miss()
            raise
        ending = LAST_CHUNK if is_last and isinstance(body, ChunkedBody) else b""
        return data[:start] + self._framed(stream.feed(plain, is_last=is_last)) + ending

    def _framed(self, payload: bytes) -> bytes:
        return wrapping.chunk(payload) if isinstance(self._body, ChunkedBody) else payload

    def _sent(self, piece: Piece) -> Piece:
        if piece.head_size:
            self.head = parse_reply(piece.data[: piece.head_size])
            self.sent_body = self.head.body(self._request)
        if self.sent_body is not None:
            self.sent_body.advance(bytearray(piece.data[piece.head_size :]))
        return piece

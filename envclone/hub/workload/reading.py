"""An HTTP/1 reply, from its bytes. It is as lenient as the host's client, which h11 is not."""

import re
import zlib

from envclone.hub.http.bodies import Body, BodyUntilClose, ChunkedBody, NotHttpError, SizedBody
from envclone.hub.rewriting.wrapping import payload_of
from envclone.hub.workload.failures import BROKE_OFF, MOST_BODY_BYTES, NOT_HTTP, TOO_LARGE, StepError, UnsendableError
from envclone.hub.workload.visits import Reply, Request

LONGEST_HEAD, INFLATED_AT_ONCE = 1 << 20, 1 << 20
END_OF_HEAD = re.compile(rb"\n\r?\n")
FOLD = re.compile(r"\r?\n(?=[ \t])")
STATUS_LINE = re.compile(r"HTTP/([0-9]\.[0-9]) +([0-9]{3})(?: .*)?\r?")
FIELD = re.compile(r"([\w!#$%&'*+.^`|~-]+):(.*)", re.ASCII)
LENGTH = re.compile("[0-9]{1,19}")
UNREADABLE_CODINGS = ("br", "zstd")


class ReplyReader:
    """Its methods raise StepError."""

    def __init__(self, request: Request) -> None:
        self.is_reusable = False
        """Whether the connection can take another request, once the reply is whole."""
        self._request = request
        self._head, self._content = b"", bytearray()
        self._status, self._fields = 0, dict[str, list[str]]()
        self._body: Body | None = None
        self._inflater: _Inflater | None = None

    def feed(self, data: bytes) -> Reply | None:
        while self._body is None:
            self._head = (self._head + data).lstrip(b"\r\n")
            if not b"HTTP/".startswith(self._head[:5]):
                raise StepError(NOT_HTTP)
            if (end := END_OF_HEAD.search(self._head, 0, LONGEST_HEAD)) is None:
                if len(self._head) > LONGEST_HEAD:
                    raise StepError(NOT_HTTP)
                return None
            head, data, self._head = self._head[: end.start()], self._head[end.end() :], b""
            self._read_head(head.decode(errors="surrogateescape"))
        try:
            payload, used = payload_of(self._body, data)
        except NotHttpError:
            raise StepError(NOT_HTTP) from None
        self._take(payload)
        self.is_reusable &= used == len(data)
        return self._reply() if self._body.finished else None

    def end(self, silence: str) -> Reply:
        """The connection has ended. `silence` is the failure if no reply had begun."""
        if isinstance(self._body, BodyUntilClose):
            return self._reply()
        raise StepError(BROKE_OFF if self._body else silence)

    def _read_head(self, head: str) -> None:
        first, *lines = FOLD.sub("", head).split("\n")
        if (start := STATUS_LINE.fullmatch(first)) is None:
            raise StepError(NOT_HTTP)
        self._status, self._fields = int(start[2]), {}
        for line in lines:
            if (found := FIELD.fullmatch(line)) is None:
                raise StepError(NOT_HTTP)
            self._fields.setdefault(found[1].lower(), []).append(found[2].strip(" \t\r"))
        if 100 <= self._status < 200 and self._status != 101:
            return
        self._body, options = self._framing(), self._words("connection")
        stays = "close" not in options if start[1] == "1.1" else "keep-alive" in options
        self.is_reusable = stays and self._status != 101 and not isinstance(self._body, BodyUntilClose)
        coding = ",".join(self._words("content-encoding"))
        if coding in ("gzip", "deflate"):
            self._inflater = _Inflater(coding)
        elif coding in UNREADABLE_CODINGS and self._request.reads_body and not self._body.finished:
            raise UnsendableError(
                f"a reply came compressed with {coding}, which was not asked for and cannot be read there; "
                f"give the step `Accept-Encoding: {coding}`, and it is sent from this machine"
            )

    def _framing(self) -> Body:
        lengths, codings = self._fields.get("content-length", []), self._words("transfer-encoding")
        if len(lengths) > 1 or (lengths and (codings or not LENGTH.fullmatch(lengths[0]))):
            raise StepError(NOT_HTTP)
        if self._request.method == "HEAD" or self._status in (101, 204, 304):
            return SizedBody(0)
        return (
            ChunkedBody() if codings[-1:] == ["chunked"] else SizedBody(int(*lengths)) if lengths else BodyUntilClose()
        )

    def _words(self, name: str) -> list[str]:
        return [word.strip().lower() for value in self._fields.get(name, ()) for word in value.split(",")]

    def _take(self, payload: bytes) -> None:
        while payload:
            plain, payload = self._inflater.inflate(payload) if self._inflater else (payload, b"")
            if self._request.reads_body:
                self._content += plain
            if len(self._content) > MOST_BODY_BYTES:
                raise StepError(TOO_LARGE)

    def _reply(self) -> Reply:
        if self._inflater and self._request.reads_body:
            self._content += self._inflater.rest()
        if self._inflater and self._inflater.is_cut_short:
            raise StepError(BROKE_OFF)
        content_type = self._fields.get("content-type", [""])[0]
        return Reply(self._status, content_type, bytes(self._content), self._fields.get("set-cookie", ()))


class _Inflater:
    def __init__(self, coding: str) -> None:
        self._coding = coding
        self._stream: zlib._Decompress | None = None

    @property
    def is_cut_short(self) -> bool:
        """The host's client forgives this of gzip, and the two must agree."""
        return self._coding == "deflate" and self._stream is not None and not self._stream.eof

    def inflate(self, data: bytes) -> tuple[bytes, bytes]:
        """A bounded piece, and what is left of `data`."""
        if self._stream is None or self._stream.eof:
            # Some servers send deflate without its zlib header.
            deflate = zlib.MAX_WBITS if data[0] & 0xF == zlib.DEFLATED else -zlib.MAX_WBITS
            self._stream = zlib.decompressobj(16 + zlib.MAX_WBITS if self._coding == "gzip" else deflate)
        try:
            plain = self._stream.decompress(data, INFLATED_AT_ONCE)
        except zlib.error:
            raise StepError(BROKE_OFF) from None
        return plain, self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail

    def rest(self) -> bytes:
        try:
            return self._stream.flush() if self._stream else b""
        except zlib.error:
            raise StepError(BROKE_OFF) from None

"""One direction of an HTTP connection, cut at the boundaries of its messages. No I/O."""

import re

from envclone.hub.http.bodies import Body, NotHttpError

MAX_HEAD = 1 << 20
HEAD_END = re.compile(rb"\n\r?\n")

# These match as much of a first line as has arrived, so that another protocol is not kept waiting for a blank line.
REQUEST_START = re.compile(rb"[A-Z][A-Z_-]*(?:\Z| [!-~]*(?:\Z| HTTP/1\.\d\r?\n| [HTP/1.0]{0,8}\r?\Z))")
REPLY_START = re.compile(rb"HTTP/1\.\d |[HTP/1.0]{1,8}\Z")


class MessageStream:
    def __init__(self, start: re.Pattern[bytes]) -> None:
        self.pending = bytearray()
        self.body: Body | None = None
        self._start = start
        self._searched = 0

    def peek_head(self) -> bytes | None:
        """Return the next head if all of it has arrived. It stays pending."""
        if not self.pending:
            return None
        if not self._start.match(self.pending):
            raise NotHttpError
        if end := HEAD_END.search(self.pending, self._searched):
            return bytes(self.pending[: end.end()])
        if len(self.pending) > MAX_HEAD:
            raise NotHttpError
        self._searched = max(0, len(self.pending) - 2)
        return None

    def take_message(self, head_size: int, body: Body) -> bytes:
        """Take a head, and as much of its body as has arrived."""
        head = self.take(head_size)
        self.body = body
        try:
            return head + self.take_body()
        except NotHttpError:
            self.pending[:0] = head
            raise

    def take_body(self) -> bytes:
        """Take what has arrived of the body. At its end, `body` becomes None."""
        if self.body is None:
            return b""
        count = self.body.advance(self.pending)
        if self.body.finished:
            self.body = None
        return self.take(count)

    def take_blank_lines(self) -> bytes:
        """Some clients end a body with a line break that they do not count."""
        if not self.pending.startswith((b"\r", b"\n")):
            return b""
        return self.take(len(self.pending) - len(self.pending.lstrip(b"\r\n")))

    def take_all(self) -> bytes:
        return self.take(len(self.pending))

    def take(self, count: int) -> bytes:
        taken = bytes(self.pending[:count])
        del self.pending[:count]
        self._searched = 0
        return taken

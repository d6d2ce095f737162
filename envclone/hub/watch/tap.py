"""Copying the exchanges of one connection as they pass."""

from envclone.hub.aws.calls import AwsCall, Dialect
from envclone.hub.route import Route
from envclone.hub.watch.recorder import Recorder
from envclone.hub.watch.records import MOST_MESSAGE_BYTES, Fate, Gap

WRITES = ("SendMessage", "SendMessageBatch", "Publish", "PublishBatch")
MOST_BYTES_UNDER_WAY = 64 << 20


class Tap:
    def __init__(self, recorder: Recorder, route: Route) -> None:
        self.recorder, self.edge = recorder, route.edge
        self.open: dict[Copy, None] = {}

    def begin(self, aws: AwsCall | None, products: list[str]) -> "Copy | None":
        if not self.recorder.watches(*self.edge) or (aws and not self._may_write_message(aws, products)):
            return None
        copy = Copy(self, wants_reply=aws is None)
        self.open[copy] = None
        return copy

    def miss(self, gap: Gap) -> None:
        self.recorder.miss(self.edge, gap)

    def flush(self) -> None:
        """Keep the exchanges that will not end, as far as they got."""
        for copy in list(self.open):
            copy.finish()

    def _may_write_message(self, aws: AwsCall, products: list[str]) -> bool:
        """A call whose body the hub has not read names no product, and perhaps no operation. The host can tell."""
        is_unnamed = aws.operation is None and aws.dialect is Dialect.QUERY
        if aws.service not in ("sqs", "sns", None) or not (aws.operation in WRITES or is_unnamed):
            return False
        return not products or self.recorder.watches(self.edge[0], products[0])


class _Message:
    def __init__(self) -> None:
        self.head = b""
        self.received: bytearray | None = bytearray()
        self.size = 0
        self.fate = Fate.UNFINISHED

    @property
    def is_whole(self) -> bool:
        return self.fate is Fate.WHOLE

    @property
    def body(self) -> bytes | None:
        return bytes(self.received) if self.is_whole and self.received is not None else None


class Copy:
    """One exchange. Each message comes in pieces, of which the first starts with a head of `head_size` bytes."""

    def __init__(self, tap: Tap, *, wants_reply: bool) -> None:
        self._tap, self._wants_reply = tap, wants_reply
        self._request, self._reply = _Message(), _Message()
        self._is_dropped = False

    def add_request(self, data: bytes, *, is_last: bool, head_size: int = 0) -> None:
        self._add(self._request, data, head_size, is_last)

    def add_reply(self, data: bytes, *, is_last: bool, head_size: int = 0) -> None:
        if self._wants_reply:
            self._add(self._reply, data, head_size, is_last)

    def forgo_reply(self) -> None:
        """A fault decides what the caller gets."""
        self._wants_reply = False

    def break_off_reply(self) -> None:
        self._reply.fate = Fate.BROKEN_OFF
        self.finish()

    def finish(self) -> None:
        tap, request, reply = self._tap, self._request, self._reply
        if self not in tap.open:
            return
        del tap.open[self]
        tap.recorder.bytes_under_way -= request.size + reply.size
        self._request, self._reply = _Message(), _Message()
        if self._is_dropped:
            tap.miss(Gap.DROPPED)
        elif request.head:
            parts = (request.head, request.body, reply.head or None, reply.body)
            tap.recorder.keep(tap.edge, (request.fate, reply.fate), parts)

    def _add(self, message: _Message, data: bytes, head_size: int, is_last: bool) -> None:
        if self not in self._tap.open:
            return
        recorder, size = self._tap.recorder, message.size
        if head_size:
            message.head = data[:head_size]
        if message.received is not None and size + len(data) <= MOST_MESSAGE_BYTES:
            message.received += data[head_size:]
            message.size += len(data)
        else:
            message.received, message.size = None, len(message.head)
        message.fate = Fate.WHOLE if is_last else Fate.UNFINISHED
        recorder.bytes_under_way += message.size - size
        self._is_dropped = recorder.bytes_under_way > MOST_BYTES_UNDER_WAY
        if self._is_dropped or (self._request.is_whole and (self._reply.is_whole or not self._wants_reply)):
            self.finish()

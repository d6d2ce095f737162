"""The hub's own HTTP/2 connection with one end of a link.

Header compression and flow control end here, so that a call can be held or dropped while the others go on.
"""

from collections import deque
from collections.abc import Callable

from hpack import Decoder, Encoder, HPACKError

from envclone.hub.http2 import frames
from envclone.hub.http2.frames import Data, Frame, FrameReader, Head, NotHttp2Error, Reset
from envclone.hub.http2.stream import Stream
from envclone.hub.peer import Peer

CONNECTION_WINDOW = 8 << 20
# While this much of an end's data waits in the hub, its connection's window stays shut.
MAX_WAITING_BYTES = 64 << 20
# The hub's own frames are under no flow control, and must not pile up for an end that reads nothing.
MAX_UNREAD_BYTES = 2 * MAX_WAITING_BYTES
# Nor are headers and empty DATA, which must not pile up behind a delay or a shut window.
MAX_UNMETERED_BYTES = 64 << 20
# A window counts bytes and not frames, so one that is spent a byte at a time costs far more than its size.
MAX_HELD_BYTES = 8 * MAX_WAITING_BYTES
# hpack takes about a second for this much, in which the hub does nothing else.
MAX_HEADER_BYTES = 1 << 20
MOST_UNACKNOWLEDGED = 1000  # SETTINGS
# These describe one hop.
OWN_SETTINGS = (frames.HEADER_TABLE_SIZE, frames.ENABLE_PUSH, frames.INITIAL_WINDOW_SIZE, frames.MAX_FRAME_SIZE)
# These are only advice, and name streams by numbers that the other end does not share.
PRIORITIES = (frames.PRIORITY, frames.PRIORITY_UPDATE)


class Side:
    other: "Side"
    on_head: Callable[[int, Head], None]
    """For a stream that is not open."""
    on_control: Callable[[Frame], None]
    """For a frame that concerns the whole connection, and is not this hop's business."""

    def __init__(self, peer: Peer, settle: Callable[[], None], own_settings: list[tuple[int, int]]) -> None:
        self.peer = peer
        self.settle = settle
        self.streams: dict[int, Stream] = {}
        self.stalled: dict[Stream, None] = {}  # They wait for the connection's window, and take turns at it.
        self.window = self.initial_window = frames.DEFAULT_WINDOW
        self.waiting_bytes = self.unmetered_bytes = 0  # Bound for this end.
        self.has_greeted = False
        self.pieces_in = self.pieces_out = 0
        self._own_settings = own_settings
        self._is_greeted = self._is_alone = False
        self._unacknowledged: deque[Frame] = deque()
        self._granted = frames.DEFAULT_WINDOW
        self._unread_bytes = 0
        self._reader = FrameReader()
        self._decoder, self._encoder = Decoder(MAX_HEADER_BYTES), Encoder()
        self._opening: Frame | None = None  # HEADERS whose block has yet to end.
        self._block = bytearray()
        self._output = bytearray()

    def feed(self, data: bytes) -> None:
        for frame in self._reader.read(data):
            if not self.has_greeted and frame.kind != frames.SETTINGS:
                raise NotHttp2Error("the first frame is not SETTINGS")
            if self._opening or frame.kind in (frames.HEADERS, frames.CONTINUATION):
                self._read_headers(frame)
            elif frame.kind == frames.DATA:
                self._read_data(frame)
            elif frame.kind == frames.WINDOW_UPDATE:
                self._widen(frame.stream_id, frame.number & frames.LAST_STREAM)
            elif frame.kind == frames.SETTINGS:
                self._read_settings(frame)
            elif frame.kind == frames.PUSH_PROMISE:
                raise NotHttp2Error("server push is turned off")
            elif frame.kind == frames.RST_STREAM:
                if stream := self.streams.get(frame.stream_id):
                    stream.receive(Reset(frame.number))
            elif frame.stream_id == 0 and frame.kind not in PRIORITIES:
                self.on_control(frame)

    def write(self, frame: Frame) -> None:
        self._output += frame.encode()

    def write_head(self, stream_id: int, head: Head) -> None:
        block = self._encoder.encode(head.headers, huffman=False)
        for frame in frames.header_frames(stream_id, block, is_last=head.is_last):
            self.write(frame)

    def greet(self, settings: list[tuple[int, int]]) -> None:
        """Pass on the other end's settings. Nothing is written before the first, so its absence shows."""
        if self._is_greeted:
            self.write(frames.settings_frame(settings))
        else:
            self._is_greeted = True
            self._output[:0] = frames.settings_frame([*settings, *self._own_settings]).encode()

    def go_on_alone(self) -> None:
        """The other end has gone, so the hub greets and acknowledges in its place."""
        self._is_alone = True
        if not self._is_greeted:
            self.greet([])
        while self._unacknowledged:
            self.acknowledge()

    @property
    def has_unsent_replies(self) -> bool:
        """Whether a fault has answered a call that came ahead of the handshake."""
        return self.pieces_out > 0 and not self._is_greeted

    def flush(self) -> None:
        if self._granted <= CONNECTION_WINDOW // 2 and self.other.waiting_bytes < MAX_WAITING_BYTES:
            self.write(frames.numbered(frames.WINDOW_UPDATE, 0, CONNECTION_WINDOW - self._granted))
            self._granted = CONNECTION_WINDOW
        if self._output and self._is_greeted:
            self._unread_bytes = self._unread_bytes + len(self._output) if self.peer.congested else 0
            output, self._output = bytes(self._output), bytearray()
            self.peer.send(output)

    @property
    def is_flooded(self) -> bool:
        return (
            self._unread_bytes + len(self._output) > MAX_UNREAD_BYTES
            or self.unmetered_bytes > MAX_UNMETERED_BYTES
            or self.waiting_bytes > MAX_HELD_BYTES
        )

    def _read_headers(self, frame: Frame) -> None:
        opening = self._opening or frame
        expected = frames.CONTINUATION if self._opening else frames.HEADERS
        if frame.kind != expected or frame.stream_id != opening.stream_id:
            raise NotHttp2Error("a block of headers is broken")
        self._block += frame.payload if self._opening else frame.content
        if len(self._block) > MAX_HEADER_BYTES:
            raise NotHttp2Error("a block of headers is too large")
        if not frame.flags & frames.END_HEADERS:
            self._opening = opening
            return
        block, self._block, self._opening = bytes(self._block), bytearray(), None
        try:
            head = Head(list(self._decoder.decode(block, raw=True)), bool(opening.flags & frames.END_STREAM))
        except (HPACKError, IndexError) as error:
            raise NotHttp2Error("a block of headers cannot be decoded") from error
        self.pieces_in += 1
        if stream := self.streams.get(frame.stream_id):
            stream.receive(head)
        else:
            self.on_head(frame.stream_id, head)

    def _read_data(self, frame: Frame) -> None:
        self.pieces_in += 1
        self._granted -= len(frame.payload)
        if self._granted < 0:
            raise NotHttp2Error("more data came than the window allows")
        if stream := self.streams.get(frame.stream_id):
            stream.receive(Data(frame.content, bool(frame.flags & frames.END_STREAM)), len(frame.payload))

    def _read_settings(self, frame: Frame) -> None:
        if frame.flags & frames.ACK:
            self.other.acknowledge()
        elif len(self._unacknowledged) >= MOST_UNACKNOWLEDGED or len(frame.payload) > frames.FRAME_SIZE:
            raise NotHttp2Error("there are too many settings")
        else:
            self.has_greeted = True
            self._unacknowledged.append(frame)
            self.other.greet([setting for setting in frame.settings if setting[0] not in OWN_SETTINGS])
            if self._is_alone:
                self.acknowledge()

    def acknowledge(self) -> None:
        """Only once the other end has, since a limit on streams binds from then on."""
        if not self._unacknowledged:
            return
        self.write(Frame(frames.SETTINGS, frames.ACK, 0, b""))
        for key, value in self._unacknowledged.popleft().settings:
            if key == frames.HEADER_TABLE_SIZE and value < self._encoder.header_table_size:
                self._encoder.table_size_changes.clear()  # A size not yet announced is now past the limit.
                self._encoder.header_table_size = value
            elif key == frames.INITIAL_WINDOW_SIZE:
                change, self.initial_window = value - self.initial_window, value
                for stream in list(self.streams.values()):
                    stream.widen(change)

    def _widen(self, stream_id: int, increment: int) -> None:
        if stream_id:
            if stream := self.streams.get(stream_id):
                stream.widen(increment)
            return
        self.window += increment
        for stream in list(self.stalled):
            if self.window > 0:
                self.stalled.pop(stream, None)
                stream.pump()

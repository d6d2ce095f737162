"""TCP connections that are carried on the wire. Each has a socket at either end, and a window of its own."""

import socket
import struct

from envclone.hub.peer import Ending, Peer
from envclone.hub.tunnel.wire import Kind, Wire

WINDOW = 512 << 10
READ_SIZE = 128 << 10
# A socket that fails is read to its end whatever the window, so that its last words are not lost.
MAX_OVERDRAFT = 32 << 20
AMOUNT = struct.Struct("!I")


class Channel:
    """Stands in for the far socket, as the counterpart of the near one."""

    def __init__(self, channels: "Channels", number: int, sock: socket.socket) -> None:
        self.peer = Peer(sock, channels.scratch, lambda: channels.forget(number))
        self.peer.other, self.peer.on_data, self.peer.on_end = self, self._send, self._end
        self._channels = channels
        self._wire = channels.wire
        self._number = number
        self._credit = WINDOW
        self._owed = 0

    @property
    def congested(self) -> bool:
        return self._credit <= 0 or self in self._channels.waiting

    def update_reading(self) -> None:
        if self._owed >= WINDOW // 4 and not self.peer.congested:
            self._wire.send(Kind.CREDIT, self._number, AMOUNT.pack(self._owed))
            self._owed = 0

    def receive(self, kind: Kind, payload: bytes) -> None:
        if kind is Kind.DATA:
            self._owed += len(payload)
            if self._owed > WINDOW + MAX_OVERDRAFT:
                self.reset()
            else:
                self.peer.send(payload)
                self.update_reading()
        elif kind is Kind.CREDIT:
            self._credit = min(WINDOW, self._credit + AMOUNT.unpack(payload)[0])
            self.peer.update_reading()
        elif kind is Kind.FIN:
            self.peer.end(Ending.FIN)
        elif kind is Kind.RESET:
            self.peer.end(Ending.RESET)

    def reset(self) -> None:
        self._end(Ending.RESET)
        self.peer.abort()

    def _send(self, data: bytes) -> None:
        self._credit -= len(data)
        self._wire.send(Kind.DATA, self._number, data)
        if self._wire.full:
            self._channels.waiting[self] = None
        if self.congested:
            self.peer.update_reading()

    def _end(self, ending: Ending) -> None:
        self._wire.send(Kind.FIN if ending is Ending.FIN else Kind.RESET, self._number)


class Channels:
    """One end's channels. The host gives out odd numbers and the hub even ones, and none is used twice."""

    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self.scratch = memoryview(bytearray(READ_SIZE))
        # These have filled the wire. Were they read on, control would queue behind all of their windows.
        self.waiting: dict[Channel, None] = {}
        self._open: dict[int, Channel] = {}
        wire.on_room = self._resume

    def add(self, number: int, sock: socket.socket) -> Peer:
        """The caller has the peer adopt or dial."""
        channel = self._open[number] = Channel(self, number, sock)
        return channel.peer

    def receive(self, kind: Kind, number: int, payload: bytes) -> None:
        # Frames cross with the news that their channel has ended.
        if channel := self._open.get(number):
            channel.receive(kind, payload)

    def forget(self, number: int) -> None:
        self.waiting.pop(self._open.pop(number), None)

    def reset_all(self) -> None:
        for channel in list(self._open.values()):
            channel.reset()

    def _resume(self) -> None:
        waiting, self.waiting = self.waiting, {}
        for channel in waiting:
            channel.peer.update_reading()

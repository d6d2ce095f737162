"""One HTTP/1.1 connection of a gateway, to a caller or to the third party."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import suppress

import h11

from envclone.clones.external.messages import Headers
from envclone.hub.peer import RESET_ON_CLOSE

READ_SIZE = 256 << 10
LONGEST_HEAD = 1 << 20


class Connection:
    def __init__(self, role: type, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.http, self._reader, self._writer = h11.Connection(role, LONGEST_HEAD), reader, writer

    @property
    def has_left(self) -> bool:
        return self._reader.at_eof() or self._writer.is_closing()

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self._reader.read(READ_SIZE))
        return event

    def arrived(self) -> Iterator[h11.Data | h11.EndOfMessage]:
        """What has already been read of a body."""
        while isinstance(event := self.http.next_event(), h11.Data):
            yield event
        if isinstance(event, h11.EndOfMessage):
            yield event

    async def send(self, *events: h11.Event) -> None:
        self._writer.write(b"".join(self.http.send(event) or b"" for event in events))
        await self._writer.drain()

    async def left(self) -> None:
        """Wait for it to hang up. One that sends its next request early is still there."""
        with suppress(OSError):
            if data := await self._reader.read(READ_SIZE):
                self.http.receive_data(data)
                await asyncio.Event().wait()

    async def pour_into(self, other: "Connection") -> None:
        """After a switch of protocols."""
        other._writer.write(self.http.trailing_data[0])
        with suppress(OSError):
            while data := await self._reader.read(READ_SIZE):
                other._writer.write(data)
                await other._writer.drain()
        other.close()

    def next_cycle(self) -> bool:
        """Whether it can take another request."""
        if is_done := self.http.our_state is h11.DONE and self.http.their_state is h11.DONE:
            self.http.start_next_cycle()
        return is_done

    def close(self) -> None:
        self._writer.close()

    def reset(self) -> None:
        if not self._writer.is_closing():
            with suppress(OSError):
                self._writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
        self._writer.transport.abort()


def headers_of(event: h11.Request | h11.Response | h11.InformationalResponse) -> Headers:
    return tuple((name.decode(), value.decode("latin-1")) for name, value in event.headers.raw_items())


def on_the_wire(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode("latin-1")) for name, value in headers]

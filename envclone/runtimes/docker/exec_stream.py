"""One command in a container, with its streams."""

import socket
import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from envclone.runtimes.docker.client import hijack
from envclone.runtimes.docker.engine import Engine

STDOUT = 1
_HEADER = struct.Struct(">BxxxL")
# The engine cannot do without, and its own choice holds back Ctrl-P.
_DETACH_KEYS = "ctrl-^,ctrl-@,ctrl-_,ctrl-@,ctrl-^"


class ExecStream:
    def __init__(self, engine: Engine, container: str, command: Sequence[str], **settings: Any) -> None:
        self._api, self._is_tty = engine.api, settings.get("Tty", False)
        streams = {"AttachStdin": True, "AttachStdout": True, "AttachStderr": True, "DetachKeys": _DETACH_KEYS}
        created = self._api.call("POST", f"/containers/{container}/exec", json={"Cmd": command, **streams, **settings})
        self.id: str = created.json()["Id"]
        upgrade = {"Connection": "Upgrade", "Upgrade": "tcp"}
        self._response = self._api.call(
            "POST", f"/exec/{self.id}/start", json={"Tty": self._is_tty}, headers=upgrade, stream=True
        )
        self._reader, self._socket = hijack(self._response)
        self._socket.settimeout(None)

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def end_input(self) -> None:
        # A TLS socket's own shutdown would stop decrypting what is still to come.
        with suppress(OSError):
            socket.socket.shutdown(self._socket, socket.SHUT_WR)

    def output(self) -> Iterator[tuple[int, bytes]]:
        """Pieces, each with the number of its stream."""
        # The engine resets the connection if the command leaves input unread.
        with suppress(ConnectionResetError):
            if self._is_tty:
                yield from ((STDOUT, data) for data in iter(self._reader.read1, b""))
                return
            while len(header := self._reader.read(_HEADER.size)) == _HEADER.size:
                stream, size = _HEADER.unpack(header)
                yield stream, self._reader.read(size)

    def has_process(self) -> bool:
        return bool(self._api.exec_inspect(self.id).get("Pid"))

    def exit_code(self) -> int:
        while (state := self._api.exec_inspect(self.id))["Running"] or state.get("ExitCode") is None:
            time.sleep(0.01)
        # From Python 3.13, one that is left to the garbage collector can print a traceback.
        self._response.close()
        return int(state["ExitCode"])


def run_script(engine: Engine, container: str, script: str, *arguments: str, user: str = "", data: bytes = b"") -> bool:
    """Whether a script of ours succeeded. The container may have no shell."""
    stream = ExecStream(engine, container, ["sh", "-c", script, "sh", *arguments], User=user)
    with suppress(OSError):
        stream.send(data)
    stream.end_input()
    for _ in stream.output():
        pass
    return stream.exit_code() == 0

"""Reading what a container, or a command in one, prints. All of it blocks."""

import socket
import time
from collections.abc import Iterator
from typing import Any

from docker import APIClient

from envclone.model.container import Hook

HEADER, BLOCK = 8, 1 << 16
KEPT_OUTPUT = 1 << 16


class Stream:
    """The SDK's reader polls the descriptor, and so waits for bytes that TLS has already taken from it."""

    def __init__(self, attached: Any, *, is_framed: bool) -> None:
        self._attached, self._is_framed = attached, is_framed
        self._socket: socket.socket = getattr(attached, "_sock", attached)

    def blocks(self, deadline: float | None = None) -> Iterator[bytes]:
        """Until the end. Raises TimeoutError at the deadline."""
        header, left = b"", 0
        while True:
            self._socket.settimeout(None if deadline is None else max(deadline - time.monotonic(), 0.001))
            if not (block := self._socket.recv(BLOCK)):
                return
            text, at = bytearray(), 0
            while self._is_framed and at < len(block):
                piece = block[at : at + (left or HEADER - len(header))]
                at += len(piece)
                if left:
                    text += piece
                    left -= len(piece)
                elif len(header := header + piece) == HEADER:
                    header, left = b"", int.from_bytes(header[4:], "big")
            yield bytes(text) if self._is_framed else block
            if deadline is not None and time.monotonic() > deadline:
                raise TimeoutError

    def close(self) -> None:
        if (response := getattr(self._attached, "_response", None)) is not None:
            response.close()
        self._attached.close()
        self._socket.close()


def run_in(api: APIClient, container: str, hook: Hook, timeout: float) -> tuple[int | None, bytes]:
    """The command's exit code, or None if it took too long, and the end of its output."""
    deadline, output = time.monotonic() + timeout, b""
    execution = api.exec_create(
        container,
        list(hook.command),
        user=hook.user or "",
        workdir=hook.working_dir,
        environment=dict(hook.environment),
        privileged=hook.privileged,
    )["Id"]
    stream = Stream(api.exec_start(execution, socket=True), is_framed=True)
    try:
        for block in stream.blocks(deadline):
            output = (output + block)[-KEPT_OUTPUT:]
    except TimeoutError:
        return None, output
    finally:
        stream.close()
    while (code := api.exec_inspect(execution)["ExitCode"]) is None and time.monotonic() < deadline:
        time.sleep(0.01)
    return code, output

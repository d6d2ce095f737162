"""Whoever waits for a start, a renewal or a capture, and does for the keeper what needs boto3 or credentials.

The keeper sends ("progress", service, text, done), ("warning", problem), ("emulator-starting", url, resources, state),
("emulator-ready",), ("images-wanted", runtime, containers, destination), and at last ("ready", result) or
("failed", error).
The caller sends "provisioned" once it has made the AWS resources, and the images once it has pulled or built them.
"""

import asyncio
import traceback
from collections.abc import Mapping
from typing import Any

from envclone.clones import channel
from envclone.model.container import Container
from envclone.model.errors import CloneError, EnvcloneError


class Caller:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self.has_gone = False
        self._writer = writer
        self._provisioned: asyncio.Queue[object] = asyncio.Queue()
        self._images: asyncio.Queue[object] = asyncio.Queue()

    def send(self, *message: object) -> None:
        if not self._writer.is_closing():
            self._writer.write(channel.encode(message))

    def send_failure(self, error: Exception, undone: str) -> None:
        """`undone` says what could not be done."""
        if isinstance(error, OSError):
            error = CloneError(f"the clone could not be {undone}: {error}")
        elif not isinstance(error, EnvcloneError):
            error = EnvcloneError(f"a bug in envclone's keeper:\n{''.join(traceback.format_exception(error))}")
        self.send("failed", error)

    def progress(self, subject: str, text: str, done: bool) -> None:
        self.send("progress", subject, text, done)

    async def provision(self) -> None:
        await self._ask(self._provisioned, "emulator-ready")

    async def supply(self, runtime: str, containers: Mapping[str, Container], destination: object) -> Any:
        return await self._ask(self._images, "images-wanted", runtime, containers, destination)

    def hear(self, message: object) -> None:
        (self._provisioned if message == "provisioned" else self._images).put_nowait(message)

    def hang_up(self) -> None:
        self.has_gone = True
        for answers in (self._provisioned, self._images):
            answers.put_nowait(None)

    async def _ask(self, answers: asyncio.Queue[object], *question: object) -> object:
        self.send(*question)
        if self.has_gone or (answer := await answers.get()) is None:
            raise CloneError("it was interrupted")
        return answer

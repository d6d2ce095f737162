"""Talking to one of the programs, wherever it runs."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from envclone.runtimes.protocol import FaultError

ANSWER_SECONDS = 45.0
LONGEST_REPORT = 1 << 22


def arguments_of(program: str) -> list[str]:
    """For Python."""
    return ["-I", "-S", "-B", "-c", (Path(__file__).with_name("programs") / f"{program}.py").read_text("utf-8")]


class Tool:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self._reader, self._writer = reader, writer

    def send(self, **order: object) -> None:
        self._writer.write(json.dumps(order).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        """None once it has ended. Raises FaultError with what it complains of."""
        try:
            line = await self._reader.readline()
        except ConnectionError:
            return None
        if line and not line.startswith(b"{"):
            last = (line + await self._reader.read()).decode(errors="replace").strip().splitlines()[-1:]
            raise FaultError(f"its helper program failed: {''.join(last)}")
        report: dict[str, Any] | None = json.loads(line) if line else None
        if report and "error" in report:
            raise FaultError(report["error"])
        return report

    async def answer(self) -> dict[str, Any]:
        try:
            report = await asyncio.wait_for(self.receive(), ANSWER_SECONDS)
        except TimeoutError:
            raise FaultError("its helper program did not answer") from None
        if report is None:
            raise FaultError("its helper program was ended")
        return report

    def end_input(self) -> None:
        """It then undoes its work, and exits."""
        if not self._writer.is_closing():
            self._writer.write_eof()

    def close(self) -> None:
        self._writer.close()


Opener = Callable[[], Awaitable[Tool]]

"""One container on the engine, and what can be asked of it."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from envclone.model.container import Hook
from envclone.model.errors import CloneError
from envclone.runtimes.containers.background import in_thread, shared
from envclone.runtimes.containers.life.handle import Exit, Handle, NotRunError
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain
from envclone.runtimes.docker.streams import Stream, run_in
from envclone.runtimes.protocol import StartError

_GONE = re.compile(r"not running|no running task|no such container|does not exist|task .*not found", re.IGNORECASE)


class EngineHandle(Handle):
    def __init__(self, engine: Engine, name: str, log: Path, *, has_tty: bool) -> None:
        super().__init__(name, log)
        self._api, self._has_tty = engine.api, has_tty
        self._output: Stream | None = None

    def attach(self) -> Stream:
        """Blocks. It comes before the start, so that no line is lost, and can be done well before."""
        if self._output is None:
            self._log.parent.mkdir(parents=True, exist_ok=True)
            self._output = Stream(self._api.attach_socket(self.name), is_framed=not self._has_tty)
        return self._output

    async def launch(self) -> asyncio.Task[Exit]:
        try:
            return shared(in_thread(self._follow, await in_thread(self._start)))
        except ENGINE_ERRORS as error:
            raise StartError(f"could not start: {explain(error)}") from None

    def detach(self) -> None:
        if self._output:
            self._output.close()
        self._output = None

    async def signal(self, name: str) -> None:
        await self._act("signal", partial(self._api.kill, self.name, name))

    async def pause(self) -> None:
        await self._act("pause", partial(self._api.pause, self.name))

    async def unpause(self) -> None:
        with suppress(*ENGINE_ERRORS):
            await in_thread(self._api.unpause, self.name)

    async def run(self, hook: Hook, timeout: float) -> tuple[int | None, bytes]:
        try:
            return await in_thread(run_in, self._api, self.name, hook, timeout)
        except ENGINE_ERRORS as error:
            raise NotRunError(explain(error)) from None

    async def cpu_seconds(self) -> float | None:
        try:
            stats: Any = await in_thread(self._api.stats, self.name, stream=False, one_shot=True)
        except ENGINE_ERRORS:
            return None
        # It is absent or zero once the container has ended, and where the engine has no cgroups.
        return float(stats.get("cpu_stats", {}).get("cpu_usage", {}).get("total_usage", 0)) / 1e9 or None

    async def has_processes(self) -> bool:
        """A busy engine reports an exit seconds late, but this it asks the runtime."""
        try:
            listing: Any = await in_thread(self._api.top, self.name)
            return bool(listing.get("Processes"))
        except ENGINE_ERRORS as error:
            # It also fails on an engine whose machine has no `ps`.
            return not _GONE.search(explain(error))

    async def _act(self, verb: str, call: Callable[[], object]) -> None:
        """The engine refuses when the container has ended, which it may at any moment. No other refusal may pass."""
        try:
            await in_thread(call)
        except ENGINE_ERRORS as error:
            reason = explain(error)
            if not _GONE.search(reason) and "already paused" not in reason and await self.has_processes():
                raise CloneError(f"the engine could not {verb} the container {self.name}: {reason}") from None

    def _start(self) -> Stream:
        output, self._output, self.is_out_of_memory = self.attach(), None, False
        began = time.monotonic()
        try:
            self._api.start(self.name)
        except ENGINE_ERRORS:
            output.close()
            raise
        self.start_seconds = time.monotonic() - began
        self.append(b"")
        return output

    def _follow(self, output: Stream) -> Exit:
        with suppress(OSError):
            for block in output.blocks():
                self.append(block)
        output.close()
        try:
            code = self._api.wait(self.name)["StatusCode"]
            is_out_of_memory = code != 0 and self._api.inspect_container(self.name)["State"]["OOMKilled"]
        except ENGINE_ERRORS as error:
            return Exit(None, f"was lost: {explain(error)}")
        return self._exit(code, was_out_of_memory=is_out_of_memory)

"""Limits, files and commands of a replica that is a process."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

from envclone.ledger.home import CloneFolder
from envclone.runtimes.body import DataRoot
from envclone.runtimes.process.family import Family
from envclone.runtimes.process.governors import CpuGovernor, MemoryGovernor, memory_of
from envclone.runtimes.process.identity import pid_of
from envclone.runtimes.process.launch import Launch, spawn
from envclone.runtimes.process.table import MARK_VARIABLE
from envclone.runtimes.protocol import FaultError, StartError
from envclone.runtimes.tools.full_disk import FullDisk
from envclone.runtimes.tools.tool import LONGEST_REPORT, Tool, arguments_of

KEPT_OUTPUT = 1 << 16
FORBIDDEN = "this machine does not let its processes be traced, or a debugger has one; use `--runtime docker`"


class ProcessBody:
    can_run, is_contained = True, False

    def __init__(
        self,
        service: str,
        clone: CloneFolder,
        launch: Callable[[], Launch],
        family: Callable[[], Family],
        is_alive: Callable[[], bool],
        record: Callable[[str], None],
    ) -> None:
        self._service, self._clone, self._launch, self._family, self._record = service, clone, launch, family, record
        self.cpu, self.memory = CpuGovernor(family), MemoryGovernor(family)
        self.disk = FullDisk(partial(self._open_tool, "full_disk"), self._whom, is_alive, FORBIDDEN)
        self._turn = asyncio.Lock()

    async def limit_cpu(self, share: float | None) -> None:
        async with self._turn:
            await asyncio.to_thread(self.cpu.set, share)

    async def limit_memory(self, limit: int | None) -> None:
        async with self._turn:
            await asyncio.to_thread(self.memory.set, limit)

    async def times_throttled(self) -> int:
        return self.cpu.bites

    async def times_out_of_memory(self) -> int:
        return self.memory.bites

    async def is_dying(self) -> bool:
        return self.memory.victim in self._family().founders

    async def memory_held(self) -> int:
        return await asyncio.to_thread(lambda: sum(map(memory_of, self._family().members())))

    async def disk_paths(self, path: str | None) -> list[str]:
        own = self._clone.of_service(self._service).resolve()
        full = own if path is None else (self._clone.data(self._service) / path).resolve()
        if not full.is_relative_to(own):
            raise FaultError(f"{path} leads out of the clone, and a write that fails can lose a file's content")
        return [str(full)]

    async def open_data(self) -> tuple[Tool, list[DataRoot], list[str]]:
        # Links above the clone's folder are the user's. One below it is refused.
        data = self._clone.data(self._service)
        real = self._clone.path.resolve() / data.relative_to(self._clone.path)
        return await self._open_tool("damage"), [DataRoot(folder=str(real), part="", shown=str(data))], []

    def execution(self, arguments: Sequence[str], variables: Mapping[str, str]) -> "ProcessExecution":
        """It has a mark and an output of its own, so that faults on the service do not take it for a part of that."""
        launch, name = self._launch(), os.urandom(4).hex()
        environment = {**launch.environment, **variables, MARK_VARIABLE: f"{self._clone.clone_id}/{name}"}
        output = self._clone.logs / f"{name}.fault"
        return ProcessExecution(replace(launch, arguments=arguments, environment=environment, log=output), self._record)

    @asynccontextmanager
    async def paused_for_disk(self, leader: int) -> AsyncIterator[None]:
        """A new process must not write before its disk is full."""
        with suppress(ProcessLookupError):
            os.killpg(leader, signal.SIGSTOP)
        try:
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(leader, signal.SIGCONT)

    async def _whom(self) -> Mapping[str, object]:
        members = await asyncio.to_thread(self._family().members)
        return {"pids": list(map(pid_of, members))}

    async def _open_tool(self, program: str) -> Tool:
        near, far = socket.socketpair()
        with far:
            await asyncio.create_subprocess_exec(
                sys.executable,
                *arguments_of(program),
                env={MARK_VARIABLE: f"{self._clone.clone_id}/tool"},
                stdin=far.fileno(),
                stdout=far.fileno(),
                stderr=far.fileno(),
                start_new_session=True,
            )
        return Tool(*await asyncio.open_connection(sock=near, limit=LONGEST_REPORT))


class ProcessExecution:
    def __init__(self, launch: Launch, record: Callable[[str], None]) -> None:
        self._launch, self._record = launch, record
        self._family = Family(launch.environment[MARK_VARIABLE], (), launch.log)

    async def result(self) -> tuple[int, bytes]:
        try:
            process, identity = await spawn(self._launch, self._record)
        except StartError as error:
            raise FaultError(str(error)) from None
        self._family = replace(self._family, founders=[identity] if identity else [])
        code = await process.wait()
        with self._launch.log.open("rb") as output:
            output.seek(max(0, output.seek(0, os.SEEK_END) - KEPT_OUTPUT))
            return code if code >= 0 else 128 - code, output.read()

    async def end(self) -> None:
        await asyncio.to_thread(self._family.end, signal.SIGKILL, 0)
        self._launch.log.unlink(missing_ok=True)

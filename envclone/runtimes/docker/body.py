"""Limits, files and commands of a replica that is a container."""

import asyncio
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from envclone.runtimes.body import DataRoot
from envclone.runtimes.containers.background import in_thread
from envclone.runtimes.containers.commands import ContainerExecution
from envclone.runtimes.containers.files.disk_paths import paths_on_disk
from envclone.runtimes.containers.instance import Killed
from envclone.runtimes.containers.life.handle import Handle
from envclone.runtimes.containers.owner import Owner
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain
from envclone.runtimes.docker.limits import cpu_settings, memory_settings
from envclone.runtimes.docker.storage.own_data import Mounted, mounted_in
from envclone.runtimes.docker.tool_container import open_tool
from envclone.runtimes.protocol import FaultError
from envclone.runtimes.tools.full_disk import FullDisk
from envclone.runtimes.tools.tool import Tool

LAST_BREATH = 5.0
"""How late a busy engine may tell that a container has ended."""
FORBIDDEN = "the engine does not let one container trace the processes of another (SYS_PTRACE)"
_HOLDS_MORE = re.compile("unable to set memory limit|resource busy|rejecting memory", re.IGNORECASE)
_HAS_ENDED = re.compile("stopped container|not running|does not exist|not found|no such file|no such device", re.I)


@dataclass(frozen=True)
class Place:
    engine: Engine
    owner: Owner
    tool_image: Callable[[], str]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ENGINE_ERRORS as error:
        raise FaultError(f"the engine refused: {explain(error)}") from None


class ContainerBody:
    is_contained = True

    def __init__(
        self,
        place: Place,
        handle: Handle,
        options: Mapping[str, Any],
        is_alive: Callable[[], bool],
        killed: Killed,
    ) -> None:
        self._place, self._handle, self._options, self._is_alive = place, handle, options, is_alive
        self._api, self._killed = place.engine.api, killed
        self._limits: dict[str, dict[str, int]] = {}
        self._shortages = self._engines_count = 0
        self._turn = asyncio.Lock()
        tracing = {"PidMode": f"container:{handle.name}", "CapAdd": ["SYS_PTRACE", "DAC_OVERRIDE"]}
        self.disk = FullDisk(
            partial(self._open_tool, "full_disk", tracing), self._whom, is_alive, FORBIDDEN, LAST_BREATH
        )

    @property
    def can_run(self) -> bool:
        return self._is_alive() and self._handle.thawed.is_set()

    async def limit_cpu(self, share: float | None) -> None:
        async with self._turn:
            self._limits["cpu"] = cpu_settings(self._options, share)
            with _explained():
                await self._update(self._limits["cpu"])

    async def limit_memory(self, limit: int | None) -> None:
        async with self._turn:
            with _explained():
                host: Any = await in_thread(self._api.info)
                if limit and host.get("MemoryLimit") is False:
                    raise FaultError("this engine cannot limit memory; enable its memory cgroup")
                settings = self._limits["memory"] = memory_settings(self._options, limit, host["MemTotal"])
                try:
                    await self._update(settings)
                except ENGINE_ERRORS as error:
                    if limit is None or not _HOLDS_MORE.search(explain(error)):
                        raise
                    # Version 1 of cgroups refuses a limit below what is held, where version 2 kills.
                    async with self._killed():
                        await self._update(settings)

    async def renew_limits(self) -> None:
        """The container has been made anew."""
        for settings in list(self._limits.values()):
            await self._update(settings)

    async def times_throttled(self) -> int:
        if "cpu" not in self._limits and not (self._options.get("cpus") or self._options.get("cpu_quota")):
            return 0  # The engine takes up to a second to answer.
        return int((await self._stats("cpu_stats")).get("throttling_data", {}).get("throttled_periods", 0))

    async def times_out_of_memory(self) -> int:
        """The engine's count goes with a container that is killed, and that fall must not hide the kill."""
        if "memory" in self._limits or self._options.get("mem_limit"):
            count = int((await self._stats("memory_stats")).get("failcnt", 0))
            self._shortages += max(0, count - self._engines_count)
            self._engines_count = count
        return self._shortages + self._handle.memory_kills

    async def is_dying(self) -> bool:
        return not await self._handle.has_processes()

    async def memory_held(self) -> int:
        parts = (await self._stats("memory_stats")).get("stats", {})
        return int(parts.get("anon") or parts.get("total_rss") or 0)

    async def disk_paths(self, path: str | None) -> list[str]:
        mounted = await self._mounted()
        return paths_on_disk(path, [data.target for data in mounted.own if data.is_writable], mounted.foreign)

    async def open_data(self) -> tuple[Tool, list[DataRoot], list[str]]:
        """The program is given the clone's own volumes and nothing else, so no path can lead it anywhere else."""
        mounted = await self._mounted()
        if not mounted.own:
            raise FaultError("it has no volume that is the clone's alone")
        roots = [DataRoot(folder=f"/own/{n}", part=data.part, shown=data.target) for n, data in enumerate(mounted.own)]
        mounts = [
            {"Type": "volume", "Source": data.volume, "Target": root["folder"], "VolumeOptions": {"NoCopy": True}}
            for data, root in zip(mounted.own, roots, strict=True)
        ]
        tool = await self._open_tool("damage", {"Mounts": mounts, "CapAdd": ["DAC_OVERRIDE", "CHOWN"]})
        return tool, roots, [*mounted.foreign, *mounted.in_memory, *(data.target for data in mounted.own)]

    def execution(self, arguments: Sequence[str], variables: Mapping[str, str]) -> ContainerExecution:
        return ContainerExecution(self._handle, arguments, variables)

    async def _update(self, settings: Mapping[str, int]) -> None:
        """It fails on a container that has just ended, until the engine has noticed."""
        call = partial(self._api.call, "POST", f"/containers/{self._handle.name}/update", json=settings)
        for tries_left in reversed(range(50)):
            try:
                await in_thread(call)
                return
            except ENGINE_ERRORS as error:
                if not tries_left or not _HAS_ENDED.search(explain(error)):
                    raise
            await asyncio.sleep(0.1)

    async def _stats(self, part: str) -> dict[str, Any]:
        with _explained():
            stats: Any = await in_thread(self._api.stats, self._handle.name, stream=False, one_shot=True)
        return stats.get(part) or {}

    async def _mounted(self) -> Mounted:
        with _explained():
            return await in_thread(mounted_in, self._place.engine, self._place.owner, self._handle.name)

    async def _whom(self) -> Mapping[str, object]:
        if self._options.get("pid"):
            raise FaultError("it shares its processes with others (`pid:`)")
        return {"spared": (await self._mounted()).foreign}

    async def _open_tool(self, program: str, host: Mapping[str, Any]) -> Tool:
        return await open_tool(self._place.engine, self._place.owner, self._place.tool_image(), program, host)

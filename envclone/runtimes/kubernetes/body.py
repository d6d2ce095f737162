"""Limits, files and commands of a replica that is a pod."""

from collections.abc import Callable, Mapping, Sequence

from envclone.runtimes.body import DataRoot
from envclone.runtimes.containers.commands import ContainerExecution
from envclone.runtimes.containers.files.disk_paths import paths_on_disk
from envclone.runtimes.containers.instance import Killed
from envclone.runtimes.kubernetes.handle import PodHandle
from envclone.runtimes.kubernetes.minder import LAST_BREATH, Report, open_tool
from envclone.runtimes.kubernetes.specs import MAIN
from envclone.runtimes.kubernetes.storage import Mounted
from envclone.runtimes.protocol import FaultError
from envclone.runtimes.tools.full_disk import FullDisk
from envclone.runtimes.tools.tool import Tool

FORBIDDEN = "the cluster does not let one container trace the processes of another (SYS_PTRACE)"


class PodBody:
    is_contained = True

    def __init__(self, handle: PodHandle, mounted: Mounted, is_alive: Callable[[], bool], _: Killed) -> None:
        self._handle, self._mounted, self._is_alive = handle, mounted, is_alive
        self.disk = FullDisk(self._open_tracer, self._whom, is_alive, FORBIDDEN, LAST_BREATH)

    @property
    def can_run(self) -> bool:
        return self._is_alive() and self._handle.thawed.is_set()

    async def limit_cpu(self, share: float | None) -> None:
        self._handle.limits["share"] = share
        await self._ask(share=share)

    async def limit_memory(self, limit: int | None) -> None:
        self._handle.limits["memory"] = limit
        await self._ask(memory=limit)

    async def times_throttled(self) -> int:
        return int((await self._ask()).get("throttled", 0))

    async def times_out_of_memory(self) -> int:
        return self._handle.memory_kills

    async def is_dying(self) -> bool:
        return not await self._ask()

    async def memory_held(self) -> int:
        return int((await self._ask()).get("held", 0))

    async def disk_paths(self, path: str | None) -> list[str]:
        return paths_on_disk(path, [own.target for own in self._mounted.own if own.is_writable], self._mounted.foreign)

    async def open_data(self) -> tuple[Tool, list[DataRoot], list[str]]:
        """The program runs in the depot, which has the clone's own volumes and nothing else."""
        mounted = self._mounted
        if not mounted.own or not mounted.depot:
            raise FaultError("it has no volume that is the clone's alone")
        roots = [DataRoot(folder=own.folder, part=own.part, shown=own.target) for own in mounted.own]
        return await open_tool(mounted.depot, MAIN, "damage"), roots, [mount["mountPath"] for mount in mounted.mounts]

    def execution(self, arguments: Sequence[str], variables: Mapping[str, str]) -> ContainerExecution:
        return ContainerExecution(self._handle, arguments, variables)

    async def _ask(self, **order: object) -> Report:
        return (self._handle.minder and await self._handle.minder.ask(**order)) or {}

    async def _whom(self) -> Mapping[str, object]:
        return {"pids": (await self._ask()).get("pids", []), "spared": self._mounted.foreign}

    async def _open_tracer(self) -> Tool:
        if not (self._handle.pod and self._handle.minder):
            raise FaultError("it is not running")
        container = await self._handle.minder.container("SYS_PTRACE", "DAC_OVERRIDE")
        return await open_tool(self._handle.pod, container, "full_disk")

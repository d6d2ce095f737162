"""What faults need of a replica beyond starting and stopping it. A stack has none of this."""

from collections.abc import Mapping, Sequence
from typing import Protocol, TypedDict, runtime_checkable

from envclone.runtimes.tools.full_disk import FullDisk
from envclone.runtimes.tools.tool import Tool


class DataRoot(TypedDict):
    """Data that is the clone's alone, as the program that damages it is told."""

    folder: str
    part: str
    shown: str


class Execution(Protocol):
    async def result(self) -> tuple[int, bytes]:
        """Run it. Returns its exit code, and the end of its output."""

    async def end(self) -> None:
        """Kill it, and whatever it has left running."""


class Body(Protocol):
    """Limits hold across restarts. Each method may raise FaultError."""

    disk: FullDisk
    is_contained: bool

    @property
    def can_run(self) -> bool:
        """Whether a command can be run in it now."""

    async def limit_cpu(self, share: float | None) -> None: ...

    async def limit_memory(self, limit: int | None) -> None:
        """None puts back what it had."""

    async def times_throttled(self) -> int:
        """It grows whenever a limit on CPU holds it back. A restart may set it back."""

    async def times_out_of_memory(self) -> int:
        """It grows whenever it needs more memory than it may have."""

    async def is_dying(self) -> bool:
        """It has ended or been killed, though it may still pass for alive."""

    async def memory_held(self) -> int: ...

    async def disk_paths(self, path: str | None) -> list[str]:
        """What a fault's `path` stands for, as the kernel names it to the service."""

    async def open_data(self) -> tuple[Tool, list[DataRoot], list[str]]:
        """The program that damages files, its roots, and the paths at which other things are mounted."""

    def execution(self, arguments: Sequence[str], variables: Mapping[str, str]) -> Execution: ...


@runtime_checkable
class Embodied(Protocol):
    @property
    def body(self) -> Body: ...

    async def hurry(self) -> None:
        """Kill it if it is being stopped."""

from dataclasses import dataclass

from envclone.faults.service import LimitMemory, Operation, Release
from envclone.faults.settings import MemorySize


@dataclass(frozen=True)
class Memory:
    """Limit the service's memory, by default to half of what it holds. A process that needs more is killed."""

    limit: MemorySize = None

    def begin(self) -> tuple[Operation, ...]:
        return (LimitMemory(self.limit),)

    def heal(self) -> tuple[Operation, ...]:
        return (Release(),)

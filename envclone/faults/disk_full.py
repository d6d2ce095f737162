from dataclasses import dataclass
from typing import ClassVar

from envclone.faults.service import FillDisk, Operation, Release
from envclone.faults.settings import FilePath


@dataclass(frozen=True)
class DiskFull:
    """Fail the service's writes that need more space, in its data or under `path`."""

    colour: ClassVar[str] = "red"

    path: FilePath = None

    def begin(self) -> tuple[Operation, ...]:
        return (FillDisk(self.path),)

    def heal(self) -> tuple[Operation, ...]:
        return (Release(),)

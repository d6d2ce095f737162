from dataclasses import dataclass
from typing import ClassVar

from envclone.faults.service import Damage, Operation, Release
from envclone.faults.settings import FilePath


@dataclass(frozen=True)
class Corrupt:
    """Damage the files of the service's data that `path` matches, and repair them when the fault ends."""

    colour: ClassVar[str] = "red"

    path: FilePath = None

    def begin(self) -> tuple[Operation, ...]:
        return (Damage(self.path or "**"),)

    def heal(self) -> tuple[Operation, ...]:
        return (Release(),)

from dataclasses import dataclass

from envclone.faults.service import LimitCpu, Operation, Release
from envclone.faults.settings import CoreShare


@dataclass(frozen=True)
class Cpu:
    """Leave the service only this share of one core."""

    share: CoreShare = 0.1

    def begin(self) -> tuple[Operation, ...]:
        return (LimitCpu(self.share),)

    def heal(self) -> tuple[Operation, ...]:
        return (Release(),)

from dataclasses import dataclass

from envclone.faults.service import Freeze, Operation, Thaw


@dataclass(frozen=True)
class Pause:
    """Freeze the service. Its connections stay open, and nothing answers on them."""

    def begin(self) -> tuple[Operation, ...]:
        return (Freeze(),)

    def heal(self) -> tuple[Operation, ...]:
        return (Thaw(),)

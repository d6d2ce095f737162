from dataclasses import dataclass

from envclone.faults.service import Operation, Start, Stop
from envclone.faults.settings import SignalName


@dataclass(frozen=True)
class Kill:
    """End the service, and start it again when the fault ends."""

    signal: SignalName = "SIGKILL"

    def begin(self) -> tuple[Operation, ...]:
        return (Stop(self.signal),)

    def heal(self) -> tuple[Operation, ...]:
        return (Start(),)

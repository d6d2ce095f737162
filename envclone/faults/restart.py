from dataclasses import dataclass
from typing import ClassVar

from envclone.faults.service import Operation, Start, Stop
from envclone.faults.settings import SignalName


@dataclass(frozen=True)
class Restart:
    """End the service, and start it again as soon as it has gone."""

    colour: ClassVar[str] = "green"

    signal: SignalName = "SIGTERM"

    def begin(self) -> tuple[Operation, ...]:
        return (Stop(self.signal), Start())

    def heal(self) -> tuple[Operation, ...]:
        return ()

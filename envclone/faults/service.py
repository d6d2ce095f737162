"""What a fault on a service asks its runtime to do."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable


@dataclass(frozen=True)
class Stop:
    signal: str


@dataclass(frozen=True)
class Start:
    pass


@dataclass(frozen=True)
class Freeze:
    pass


@dataclass(frozen=True)
class Thaw:
    pass


@dataclass(frozen=True)
class LimitCpu:
    share: float


@dataclass(frozen=True)
class LimitMemory:
    limit: int | None
    """In bytes. None is half of what it holds."""


@dataclass(frozen=True)
class FillDisk:
    path: str | None


@dataclass(frozen=True)
class Damage:
    path: str


@dataclass(frozen=True)
class RenewSecret:
    secret: str | None
    run: str | tuple[str, ...] | None = None


@dataclass(frozen=True)
class RunCommand:
    run: str | tuple[str, ...]
    undo: str | tuple[str, ...] | None = None
    timeout: float = 30.0


@dataclass(frozen=True)
class Release:
    """Undo the strain that the same fault began."""


Strain = LimitCpu | LimitMemory | FillDisk | Damage | RenewSecret | RunCommand
"""These stay in force until `Release`. A fault that begins with one has no other operation."""
Operation = Stop | Start | Freeze | Thaw | Strain | Release


@runtime_checkable
class ServiceFault(Protocol):
    """A fault comes with the operations that heal it."""

    def begin(self) -> tuple[Operation, ...]: ...

    def heal(self) -> tuple[Operation, ...]: ...


def strain_of(fault: object) -> Strain | None:
    operations = fault.begin() if isinstance(fault, ServiceFault) else ()
    return operations[0] if len(operations) == 1 and isinstance(operations[0], Strain) else None

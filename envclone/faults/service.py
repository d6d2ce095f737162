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


Operation = Stop | Start | Freeze | Thaw


@runtime_checkable
class ServiceFault(Protocol):
    """A fault comes with the operations that heal it."""

    def begin(self) -> tuple[Operation, ...]: ...

    def heal(self) -> tuple[Operation, ...]: ...

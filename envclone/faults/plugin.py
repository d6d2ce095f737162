"""All that a third party's kind of fault may import from envclone. docs/fault-plugins.md explains it."""

from abc import ABC, abstractmethod
from random import Random
from typing import ClassVar

from envclone.faults.edge import Answer, Break, Delay, DropReply, Exchange, Swallow
from envclone.faults.service import Freeze, Operation, Release, RunCommand, Start, Stop, Thaw
from envclone.faults.settings import HttpStatus, Seconds, SignalName

__all__ = [
    "Answer",
    "Break",
    "Delay",
    "DropReply",
    "EdgeKind",
    "Exchange",
    "Freeze",
    "HttpStatus",
    "Release",
    "RunCommand",
    "Seconds",
    "ServiceKind",
    "SignalName",
    "Start",
    "Stop",
    "Swallow",
    "Thaw",
]


class EdgeKind(ABC):
    """The base of a frozen dataclass whose fields are its settings."""

    needs_http: ClassVar[bool] = False
    """Whether it acts only on requests and calls, and not on plain connections."""
    colour: ClassVar[str] = "yellow"
    needs_names: ClassVar[bool] = False

    @abstractmethod
    def decide(self, exchange: Exchange, rng: Random) -> Delay | Break | Swallow | Answer | DropReply | None:
        """What is to happen to a request or a connection. It may be asked twice, and must keep no state."""


class ServiceKind(ABC):
    """The base of a frozen dataclass whose fields are its settings."""

    colour: ClassVar[str] = "yellow"

    @abstractmethod
    def begin(self) -> tuple[Operation, ...]:
        """What is done to each replica."""

    @abstractmethod
    def heal(self) -> tuple[Operation, ...]:
        """What undoes it."""

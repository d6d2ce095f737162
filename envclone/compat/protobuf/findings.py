"""The terms of a comparison: which way a message flows, where in it we are, and what was found there."""

from dataclasses import dataclass, field
from typing import Any, Literal

from envclone.compat.limits import MOST_REASONS
from envclone.compat.protobuf.schema import Field, MessageType, Schema
from envclone.compat.result import Compatibility

MOST_WARNINGS = 20

Purpose = Literal["request", "reply", "queue", "versions"]
PARTIES = {"request": ("the client", "the server"), "reply": ("the server", "the client")}


@dataclass(frozen=True)
class Flow:
    sender: Schema
    receiver: Schema
    purpose: Purpose
    strict: bool

    @property
    def parties(self) -> tuple[str, str]:
        return PARTIES.get(self.purpose, ("the sender", "the receiver"))


@dataclass(frozen=True)
class Meeting:
    """A message type, and the one that it is read as."""

    sent: MessageType
    read: MessageType
    call: str | None = None
    outer: "Meeting | None" = field(default=None, repr=False)
    through: tuple[Field, Field] | None = None
    """The fields of `outer` that hold it."""


@dataclass(frozen=True)
class Harm:
    """Something that does not arrive as it was sent, and how to make a message that shows it."""

    reason: str
    watched: tuple[tuple[Field, Field], ...] = ()
    """Fields of the sender's and the receiver's that should agree. With none, the receiver refuses the message."""
    copies: int = 1
    """How many values to give each watched field of the sender's."""
    values: tuple[Any, ...] = ()
    """Those to try, if not just any."""
    by_name: bool = False
    """An enum's number arrives, but under another name."""


@dataclass(frozen=True)
class Doubt:
    reason: str


@dataclass(frozen=True)
class Caution:
    reason: str


Finding = Harm | Doubt | Caution


@dataclass
class Report:
    witnesses: dict[str, Any] = field(default_factory=dict)
    """By the reason that each shows."""
    doubts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def is_full(self) -> bool:
        return len(self.witnesses) >= MOST_REASONS

    def verdict(self) -> Compatibility:
        warnings = list(dict.fromkeys(self.warnings))
        if len(warnings) > MOST_WARNINGS:
            warnings[MOST_WARNINGS:] = [f"and {len(warnings) - MOST_WARNINGS:,} more warnings"]
        if self.witnesses:
            witness = next(iter(self.witnesses.values()))
            return Compatibility("incompatible", witness, tuple(self.witnesses)[:MOST_REASONS], tuple(warnings))
        doubts = tuple(dict.fromkeys(self.doubts))[:MOST_REASONS]
        return Compatibility("unknown" if doubts else "compatible", None, doubts, tuple(warnings))

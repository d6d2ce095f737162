"""Whom a change to contracts and schemas reaches."""

from dataclasses import dataclass
from typing import Literal

Effect = Literal["broken", "changed", "direct", "indirect"]


@dataclass(frozen=True)
class Affected:
    service: str
    owner: str | None
    effect: Effect
    through: tuple[str, ...] = ()
    """The services by which the change reaches it."""

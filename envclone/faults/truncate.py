from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Cut, Exchange
from envclone.faults.settings import ByteCount


@dataclass(frozen=True)
class Truncate:
    """Let the caller have `bytes` of a reply, its head included, and then close the connection."""

    bytes: ByteCount

    needs_http: ClassVar[bool] = False
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = False
    why_unfired: ClassVar[str] = "no reply that it matches was longer than `bytes`"

    def decide(self, exchange: Exchange, rng: Random) -> Cut | None:
        return Cut(self.bytes) if exchange.is_in_use else None

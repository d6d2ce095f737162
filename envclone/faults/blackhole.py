from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Exchange, Moment, Swallow


@dataclass(frozen=True)
class Blackhole:
    """Keep the connection open and deliver nothing, so that the caller meets its read timeout."""

    needs_http: ClassVar[bool] = False
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = True

    def decide(self, exchange: Exchange, rng: Random) -> Swallow | None:
        return Swallow() if exchange.is_in_use or exchange.moment is Moment.DATAGRAM else None

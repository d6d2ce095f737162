from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Break, Exchange, Moment, Swallow


@dataclass(frozen=True)
class Partition:
    """Cut the edge. Open connections break, idle ones too, and new ones meet silence."""

    needs_http: ClassVar[bool] = False
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = True

    def decide(self, exchange: Exchange, rng: Random) -> Break | Swallow | None:
        if exchange.moment in (Moment.BEGINNING, Moment.UNDER_WAY):
            return Break()
        return None if exchange.moment is Moment.RESOLVING else Swallow()

from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Break, Exchange, Moment


@dataclass(frozen=True)
class Dns:
    """Fail the caller's lookups of the callee's names. An address that it already has still works."""

    needs_http: ClassVar[bool] = False
    needs_names: ClassVar[bool] = True
    lingers: ClassVar[bool] = False

    def decide(self, exchange: Exchange, rng: Random) -> Break | None:
        return Break() if exchange.moment is Moment.RESOLVING else None

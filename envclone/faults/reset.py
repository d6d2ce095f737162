from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Break, Exchange, Moment


@dataclass(frozen=True)
class Reset:
    """Let callers connect, and break the connection once it is in use."""

    needs_http: ClassVar[bool] = False
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = False

    def decide(self, exchange: Exchange, rng: Random) -> Break | None:
        return Break() if exchange.moment in (Moment.SENDING, Moment.UNDER_WAY, Moment.DATAGRAM) else None

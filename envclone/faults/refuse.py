from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Break, Exchange, Moment


@dataclass(frozen=True)
class Refuse:
    """Turn callers away before the callee hears of them. A request that it already has may finish."""

    needs_http: ClassVar[bool] = False
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = False

    def decide(self, exchange: Exchange, rng: Random) -> Break | None:
        if exchange.moment is Moment.UNDER_WAY:
            return None if exchange.is_request else Break()
        return Break() if exchange.moment in (Moment.CONNECTING, Moment.SENDING, Moment.DATAGRAM) else None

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
        # A plain connection is picked only when it speaks, or idle ones would use up `first`.
        awaits_reply = exchange.is_request and exchange.moment is Moment.UNDER_WAY
        return Swallow() if awaits_reply or exchange.moment in (Moment.SENDING, Moment.DATAGRAM) else None

from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Exchange, Moment, Repeat


@dataclass(frozen=True)
class Duplicate:
    """Deliver the request twice. The caller gets the reply to the first."""

    needs_http: ClassVar[bool] = True
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = False
    why_unfired: ClassVar[str] = "the callee answered no copy of a request that it matches"
    why_unread: ClassVar[str] = (
        "could not repeat some requests: they were too large or not readable, "
        "or the callee dropped their copies unanswered"
    )

    def decide(self, exchange: Exchange, rng: Random) -> Repeat | None:
        return Repeat() if exchange.moment is Moment.SENDING else None

from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Answer, Cause, Exchange, Moment, Ration
from envclone.faults.settings import CallsPerSecond


@dataclass(frozen=True)
class Throttle:
    """Turn away the calls above `rate` as a rate limit does, with Retry-After. With no rate, turn away every call."""

    rate: CallsPerSecond = None

    needs_http: ClassVar[bool] = True
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = False
    colour: ClassVar[str] = "green"
    why_unfired: ClassVar[str] = "no call that it matches was above the rate"

    def decide(self, exchange: Exchange, rng: Random) -> Answer | Ration | None:
        if exchange.moment is not Moment.SENDING:
            return None
        return Ration(self.rate) if self.rate else Answer(429, cause=Cause.THROTTLED, retry_after=1)

from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Delay, Exchange, Moment
from envclone.faults.settings import Seconds


@dataclass(frozen=True)
class Latency:
    """Add `delay` to each round trip, give or take `jitter`."""

    delay: Seconds
    jitter: Seconds = 0

    needs_http: ClassVar[bool] = False
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = True

    def decide(self, exchange: Exchange, rng: Random) -> Delay | None:
        if exchange.moment not in (Moment.SENDING, Moment.DATAGRAM):
            return None
        return Delay(max(0.0, self.delay + rng.uniform(-self.jitter, self.jitter)))

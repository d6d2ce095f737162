from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Delay, Exchange, Moment
from envclone.faults.settings import Seconds


@dataclass(frozen=True)
class SlowStream:
    """Pass a reply's head at once, and its body `delay` late, as a model does that is slow to its first token."""

    delay: Seconds
    jitter: Seconds = 0

    needs_http: ClassVar[bool] = True
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = True
    why_unfired: ClassVar[str] = "no reply that it matches had a body"

    def decide(self, exchange: Exchange, rng: Random) -> Delay | None:
        if exchange.moment is not Moment.SENDING:
            return None
        return Delay(max(0.0, self.delay + rng.uniform(-self.jitter, self.jitter)), spares_head=True)

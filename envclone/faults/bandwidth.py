from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Exchange, Narrow
from envclone.faults.settings import BytesPerSecond


@dataclass(frozen=True)
class Bandwidth:
    """Limit the edge to `rate` in each direction. Its connections share that, as on a slow link."""

    rate: BytesPerSecond

    needs_http: ClassVar[bool] = False
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = True
    why_unfired: ClassVar[str] = "nothing that it matches came near that rate"

    def decide(self, exchange: Exchange, rng: Random) -> Narrow | None:
        return Narrow(self.rate) if exchange.is_in_use else None

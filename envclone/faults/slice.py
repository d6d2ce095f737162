from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Chop, Exchange
from envclone.faults.settings import Gap, PieceSize


@dataclass(frozen=True)
class Slice:
    """Deliver the bytes in small pieces of `size`, `delay` apart, so that one read does not get a whole message."""

    size: PieceSize = None
    delay: Gap = 0.001

    needs_http: ClassVar[bool] = False
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = True
    why_unfired: ClassVar[str] = "nothing that it matches was longer than one piece"

    def decide(self, exchange: Exchange, rng: Random) -> Chop | None:
        return Chop(self.size, self.delay) if exchange.is_in_use else None

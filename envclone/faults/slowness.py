"""How an edge profile slows an edge. It is background, and no kind of fault that users can name."""

from bisect import bisect_right
from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Delay, Exchange, Moment

Quantiles = tuple[tuple[float, float], ...]
"""Shares in rising order, each with the seconds that so many calls stay within."""


def seconds_at(quantiles: Quantiles, share: float) -> float:
    above = bisect_right(quantiles, share, key=lambda point: point[0])
    if above in (0, len(quantiles)):
        return quantiles[min(above, len(quantiles) - 1)][1]
    (start, low), (end, high) = quantiles[above - 1 : above + 1]
    part = (share - start) / (end - start)
    # By ratio, so that one huge outlier does not drag the whole tail up with it.
    return float(low * (high / low) ** part) if low else high * part


@dataclass(frozen=True)
class Slowness:
    quantiles: Quantiles

    needs_http: ClassVar[bool] = False
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = True

    def decide(self, exchange: Exchange, rng: Random) -> Delay | None:
        if exchange.moment not in (Moment.SENDING, Moment.DATAGRAM):
            return None
        return Delay(seconds_at(self.quantiles, rng.random()))

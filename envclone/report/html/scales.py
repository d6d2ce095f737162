"""From values to places along an axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

DECIMAL_STEPS = (1, 2, 5, 10)
CLOCK_STEPS = (15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)
WIDE_RANGE = 50
MOST_DECADES = 7


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: Sequence[float]
    is_logarithmic: bool = False

    def percent(self, value: float) -> float:
        """How far along it is. What lies outside is put at the nearer end."""
        value = min(max(value, self.low), self.high)
        if self.is_logarithmic:
            return round(100 * math.log(value / self.low) / math.log(self.high / self.low), 2)
        return round(100 * (value - self.low) / (self.high - self.low), 2)


def time_scale(start: float, end: float) -> Scale:
    end = max(end, start + max(0.001, abs(start) * 1e-6))
    least = (end - start) / 7
    step = next((each for each in CLOCK_STEPS if 10 < least <= each), None) or _round_step(least)
    return Scale(start, end, [number * step for number in range(math.ceil(start / step), math.floor(end / step) + 1)])


def linear_scale(highest: float, ceiling: float = math.inf) -> Scale:
    """From 0, with some room above the highest value."""
    top = min(max(highest, 1e-6) * 1.1, ceiling)
    step = _round_step(top / 5)
    ticks = [number * step for number in range(math.ceil(top / step - 1e-9) + 1)]
    return Scale(0, ticks[-1], ticks)


def fitting_scale(values: Sequence[float]) -> Scale:
    """Logarithmic where a linear one would flatten the small values, as a limit far above them does."""
    positive = [value for value in values if value > 1e-9] or [1.0]
    if max(positive) < WIDE_RANGE * min(positive):
        return linear_scale(max(positive))
    last = math.ceil(math.log10(max(positive) * 1.1))
    first = max(math.floor(math.log10(min(positive))), last - MOST_DECADES)
    high = next(step * 10.0 ** (last - 1) for step in DECIMAL_STEPS if step * 10.0 ** (last - 1) > max(positive) * 1.09)
    return Scale(10.0**first, high, [10.0**power for power in range(first, last + 1) if 10.0**power <= high], True)


def _round_step(least: float) -> float:
    unit: float = 10.0 ** math.floor(math.log10(least))
    return next(step * unit for step in DECIMAL_STEPS if step * unit >= least * (1 - 1e-9))

"""A setting that changes while its fault lasts. A position is the seconds, or the items, since the fault began."""

import json
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

# So that 0.3 s is in the fourth step of 0.1 s.
ROUNDING = 1e-9


class Stage(NamedTuple):
    step: int | None
    """From 0. Of a wave, which of its two values. A ramp without `every` has none."""
    value: Any


@dataclass(frozen=True)
class Steps:
    """Each value in turn. The last one stays."""

    values: tuple[Any, ...]
    every: float
    by_items: bool = False

    @property
    def step_count(self) -> int:
        return len(self.values)

    @property
    def last_begins(self) -> float:
        """The position by which it has had every value."""
        return self.every * (len(self.values) - 1)

    def at(self, position: float) -> Stage:
        step = min(int(position / self.every + ROUNDING), len(self.values) - 1)
        return Stage(step, self.values[step])


@dataclass(frozen=True)
class Ramp:
    """A straight line. Its first item or step has the first value, and its last has the second, which stays."""

    values: tuple[Any, ...]
    over: float
    every: float | None = None
    by_items: bool = False
    is_whole: bool = False
    """Whether the setting takes only whole numbers."""

    @property
    def step_count(self) -> int | None:
        return round(self.over / self.every) if self.every else None

    @property
    def last_begins(self) -> float:
        return self.over - (self.every or (1 if self.by_items else 0))

    def at(self, position: float) -> Stage:
        step, share = None, min(position / self.last_begins, 1.0)
        if self.every and (count := self.step_count):
            step = min(int(position / self.every + ROUNDING), count - 1)
            share = step / (count - 1)
        value = between(self.values[0], self.values[1], share)
        return Stage(step, round(value) if self.is_whole else value)


@dataclass(frozen=True)
class Square:
    """The first value for half of each period, and then the second."""

    values: tuple[Any, ...]
    period: float
    by_items: bool = False

    @property
    def step_count(self) -> int:
        return 2

    @property
    def last_begins(self) -> float:
        return self.period / 2

    def at(self, position: float) -> Stage:
        return _half(self.values, position / self.period)


@dataclass(frozen=True)
class Chirp:
    """A square wave whose period moves by a constant ratio, so that each octave gets the same time."""

    values: tuple[Any, ...]
    period: tuple[float, float]
    over: float
    by_items: bool = False

    @property
    def step_count(self) -> int:
        return 2

    @property
    def last_begins(self) -> float:
        return self.over - (1 if self.by_items else 0)

    def at(self, position: float) -> Stage:
        first, last = self.period
        swept, growth = min(position, self.over), math.log(first / last) / self.over
        cycles = (math.expm1(growth * swept) / growth if growth else swept) / first
        return _half(self.values, cycles + (position - swept) / last)


Schedule = Steps | Ramp | Square | Chirp


def between(start: Any, end: Any, share: float) -> Any:
    """Of numbers, or of lists, mappings or JSON text that differ only in their numbers. Raises ValueError."""
    if isinstance(start, str) and isinstance(end, str):
        return json.dumps(_between(json.loads(start), json.loads(end), share))
    return _between(start, end, share)


def _between(start: Any, end: Any, share: float) -> Any:
    if start == end:
        return start
    if type(start) in (int, float) and type(end) in (int, float):
        # Twelve digits, so that a service is sent 0.3 and not 0.30000000000000004.
        value = float(f"{start * (1 - share) + end * share:.12g}")
        return end if share == 1 else start if share == 0 else min(max(value, min(start, end)), max(start, end))
    if isinstance(start, list | tuple) and isinstance(end, list | tuple) and len(start) == len(end):
        return type(start)(_between(one, other, share) for one, other in zip(start, end, strict=True))
    if isinstance(start, dict) and isinstance(end, dict) and start.keys() == end.keys():
        return {key: _between(start[key], end[key], share) for key in start}
    raise ValueError("they differ in more than their numbers")


def _half(values: tuple[Any, ...], cycles: float) -> Stage:
    half = int(2 * cycles + ROUNDING) % 2
    return Stage(half, values[half])

"""The result of one measure of AI systems. It holds numbers and the experiment's own words, so it may be stored."""

from collections.abc import Iterable
from dataclasses import dataclass

DIGITS = 9
"""So that 0.9 - 0.6 meets a limit of 0.3."""


class NotMeasurableError(Exception):
    """Its message says why, and quotes nothing that a service sent."""


@dataclass(frozen=True)
class Point:
    """A step, a day, a window, or a bin of confidence."""

    label: str
    x: float
    """Its number from 1; for a bin, its mean confidence."""
    value: float
    count: int
    """How many items it rests on."""
    flags: tuple[bool, ...] = ()
    """If the measure is a share at each point: as `Measured.flags`."""


@dataclass(frozen=True)
class Measured:
    """Exactly one of `value`, `why_not` and `longer_than` is set."""

    value: float | None = None
    """Of a share at each step, the lowest."""
    why_not: str | None = None
    longer_than: float | None = None
    """The awaited event had not come after this long, in the measure's unit."""
    flags: tuple[bool, ...] = ()
    """Of a share: one for each thing counted, in order, so that `value` is their mean."""
    control: float | None = None
    """The same measure of the control, where there is one and it means something."""
    curve: tuple[Point, ...] = ()
    control_curve: tuple[Point, ...] = ()
    basis: str | None = None
    """Of a measure of operators: "the declared policy ..." or "the recorded signal ..."."""
    warning: str | None = None
    """What may explain a surprising value."""
    doubt: str | None = None
    """Why it can refute a claim but not uphold one."""
    under_faults: float | None = None
    """Its value without the items that came after the last fault, if there were any and they can dilute it."""


def rounded(value: float | None) -> float | None:
    return None if value is None else round(value, DIGITS) + 0  # Adding turns -0.0 into 0.0.


def share(flags: Iterable[bool], if_none: str) -> Measured:
    if not (counted := tuple(flags)):
        raise NotMeasurableError(if_none)
    return Measured(sum(counted) / len(counted), flags=counted)


def lowest_share(steps: Iterable[tuple[str, tuple[bool, ...]]]) -> Measured:
    curve = tuple(
        Point(label, number, sum(flags) / len(flags), len(flags), flags)
        for number, (label, flags) in enumerate(steps, 1)
    )
    worst = min(curve, key=lambda point: point.value)
    return Measured(worst.value, flags=worst.flags, curve=curve)

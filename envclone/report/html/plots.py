"""The curves of the measures of AI systems, with the control's beside them."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from envclone.ledger.details import Limit
from envclone.model.units import show_share
from envclone.report.html.chart import Chart
from envclone.report.html.scales import Scale
from envclone.trials.result import CurvePoint, TrialResult

MOST_TICKS, MOST_POINTS, MOST_MARKED = 8, 400, 30
SHARES = Scale(0, 1, (0, 0.25, 0.5, 0.75, 1))
CALIBRATION, TRUST = "end_to_end_calibration_error", "trust_calibration_drift"
STEP_WITH_SETTING = re.compile(r"step \d+ \(([-+.e\d]{1,12})\)")


@dataclass(frozen=True)
class Kind:
    title: str
    x_name: str
    y_name: str
    explanation: str
    is_limited: bool = False
    """Whether a limit on the measure is one on each point."""


KINDS = {
    CALIBRATION: Kind(
        "Calibration",
        "mean confidence of a bin",
        "accuracy",
        "Below the diagonal, the system is surer than it is right.",
    ),
    "output_stability_curve": Kind(
        "Stability", "step", "answers as in the control", "The measure is the lowest step.", is_limited=True
    ),
    "degradation_curve_shape": Kind(
        "Degradation", "day", "accuracy", "A day's loss is how far it lies below the control."
    ),
    "catch_rate_by_severity": Kind(
        "Catch rate", "severity step", "planted errors caught", "The measure is the lowest step.", is_limited=True
    ),
    TRUST: Kind(
        "Trust",
        "window",
        "approved less correct",
        "Above 0, more answers are approved than are right.",
    ),
}


@dataclass(frozen=True)
class Line:
    label: str
    looks: str
    points: Sequence[CurvePoint]

    @property
    def is_marked(self) -> bool:
        return len(self.points) <= MOST_MARKED


@dataclass(frozen=True)
class Plot:
    kind: Kind
    frame: Chart
    """Its scales and limits."""
    lines: Sequence[Line]
    has_diagonal: bool

    def path(self, line: Line) -> str:
        """In a box of 100 by 100."""
        return "M" + "L".join(f"{self.frame.x.percent(each.x)} {self.frame.down(each.value)}" for each in line.points)

    def reading(self, line: Line, point: CurvePoint) -> str:
        place = f"confidence {show_share(point.x)}" if self.has_diagonal else point.label
        return f"{line.label}, {place}: {self.frame.show_y(point.value)}, of {point.count:,}"


def plots_of(result: TrialResult, limits: Sequence[Limit]) -> Iterator[Plot]:
    for name, kind in KINDS.items():
        if (observed := result.observed.get(name)) is None or not (own := _drawable(observed.curve)):
            continue
        # The control comes first, so that the other is drawn over it.
        lines = [Line("control", "control", _drawable(observed.control_curve)), Line("faulted", "faulted", own)]
        lines = [line for line in lines if line.points]
        points = [point for line in lines for point in line.points]
        x, y = SHARES if name == CALIBRATION else _steps(points), _gaps(points) if name == TRUST else SHARES
        show_x: Callable[[float], str] = show_share if name == CALIBRATION else "{:.0f}".format
        drawn = [(each.expectation, each.value) for each in limits if each.measure == name and kind.is_limited]
        if kind.is_limited and (settings := _settings(own)).keys() >= set(x.ticks):
            kind, show_x = replace(kind, x_name=f"the fault's setting at each {kind.x_name}"), settings.__getitem__
        yield Plot(kind, Chart(kind.title, x, y, show_x, show_share, (), (), drawn), lines, name == CALIBRATION)


def _drawable(curve: Sequence[CurvePoint]) -> list[CurvePoint]:
    """An imported journal may hold any numbers."""
    return [point for point in curve[:MOST_POINTS] if abs(point.x) < 1e9 and abs(point.value) <= 1]


def _settings(points: Sequence[CurvePoint]) -> dict[float, str]:
    """Of the steps that have one. With several faults, the steps share no unit, and keep their numbers."""
    return {point.x: found[1] for point in points if (found := STEP_WITH_SETTING.fullmatch(point.label))}


def _steps(points: Sequence[CurvePoint]) -> Scale:
    first, last = math.floor(min(point.x for point in points)), math.ceil(max(point.x for point in points))
    strides = (digit * 10**power for power in range(10) for digit in (1, 2, 5))
    stride = next(each for each in strides if last - first < each * MOST_TICKS)
    return Scale(first - 0.5, last + 0.5, range(math.ceil(first / stride) * stride, last + 1, stride))


def _gaps(points: Sequence[CurvePoint]) -> Scale:
    """With 0 in the middle."""
    most = next(each for each in (0.1, 0.2, 0.5, 1) if all(abs(point.value) <= each for point in points))
    return Scale(-most, most, [most * half / 2 for half in range(-2, 3)])

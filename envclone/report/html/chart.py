"""Curves and limits on two scales. Places are percentages, so a chart takes any width and its text keeps its size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from envclone.report.html.scales import Scale

LINE_OF_TEXT = 11
"""As a percentage of a chart's height."""


@dataclass(frozen=True)
class Curve:
    label: str
    values: Sequence[float | None]
    """One for each bucket. None leaves a gap."""
    is_filled: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    x: Scale
    y: Scale
    show_x: Callable[[float], str]
    show_y: Callable[[float], str]
    edges: Sequence[float]
    """Of the buckets: one more than a curve has values."""
    curves: Sequence[Curve]
    limits: Sequence[tuple[str, float]] = ()
    bands: Sequence[tuple[float, float]] = ()
    """The stretches of x that are shaded."""
    remark: str = ""

    def down(self, value: float) -> float:
        return round(100 - self.y.percent(value), 2)

    def path(self, curve: Curve) -> str:
        """In a box of 100 by 100."""
        points = [None if value is None else (*span, self.down(value)) for span, value in self._spans(curve)]
        runs = ([point for point in run if point] for is_there, run in groupby(points, key=bool) if is_there)
        return "".join(map(_steps if curve.is_filled else _line, runs))

    def labelled_limits(self) -> list[tuple[float, str]]:
        """How far down each line is, and its label. Lines that are close together share the label of the upper one."""
        lines: list[tuple[float, list[str]]] = []
        for label, value in sorted(self.limits, key=lambda limit: -limit[1]):
            near = next((labels for down, labels in lines if labels and self.down(value) - down < LINE_OF_TEXT), None)
            lines.append((self.down(value), [] if near else [label]))
            if near:
                near.append(label)
        return [(down, ", ".join(labels)) for down, labels in lines]

    def readings(self) -> Iterator[tuple[float, float, str]]:
        """The place and width of each bucket, with its values in words."""
        for index, (start, end) in enumerate(pairwise(self.edges)):
            values = [(curve.label, curve.values[index]) for curve in self.curves]
            if words := [f"{label} {self.show_y(value)}" for label, value in values if value is not None]:
                left = self.x.percent(start)
                yield left, round(self.x.percent(end) - left, 2), f"from {self.show_x(start)}: {', '.join(words)}"

    def _spans(self, curve: Curve) -> Iterator[tuple[tuple[float, float], float | None]]:
        places = [self.x.percent(edge) for edge in self.edges]
        return zip(pairwise(places), curve.values, strict=True)


def _line(run: Sequence[tuple[float, float, float]]) -> str:
    """Through the middle of each bucket, and out to the edges, so that a lone bucket shows too."""
    middles = "".join(f"L{(left + right) / 2:.2f} {down}" for left, right, down in run)
    return f"M{run[0][0]} {run[0][2]}{middles}H{run[-1][1]}"


def _steps(run: Sequence[tuple[float, float, float]]) -> str:
    return f"M{run[0][0]} 100{''.join(f'V{down}H{right}' for _, right, down in run)}V100"

"""The course of a trial: its phases, its faults' windows and its charts, all on one scale of time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median

from envclone.ledger.details import Details, Timeline
from envclone.model.units import show_duration, show_share
from envclone.report.html.chart import Chart, Curve
from envclone.report.html.scales import Scale, fitting_scale, linear_scale, time_scale
from envclone.trials.measures import PERCENTILES, show_value

USUAL_PERCENTILES = ("p50", "p95")
LEAST_SHARE = 0.04


@dataclass(frozen=True)
class Course:
    x: Scale
    charts: Sequence[Chart]
    faults_over: float | None
    """The moment from which recovery counts."""


def show_moment(seconds: float) -> str:
    size = abs(round(seconds, 3))
    minutes, rest = divmod(round(size), 60)
    text = f"{size:.3g}s" if size < 60 else f"{minutes}m{rest}s" if rest else f"{minutes}m"
    text = text if size < 7200 else f"{size / 3600:.3g}h"
    return f"-{text}" if seconds < 0 and size else text


def course_of(details: Details) -> Course | None:
    """None if it ended before anything was sent."""
    line = details.timeline
    buckets = len(line.series.get("requests", ())) if line else 0
    edges = [line.start + number * line.width for number in range(buckets + 1)] if line and buckets else []
    bands = [(each.start, each.end) for each in details.faults if each.start is not None and each.end is not None]
    moments = [*edges, *(time for band in bands for time in band)]
    moments += [time for phase in details.phases for time in (phase.start, phase.end)]
    if not moments:
        return None
    x = time_scale(min(moments), max(moments))
    over = [each.end if each.spent is None else each.spent for each in details.faults if each.end is not None]
    charts = list(_charts(details, line, x, edges, bands)) if line and edges else []
    return Course(x, charts, max(over, default=None))


def _charts(
    details: Details, line: Timeline, x: Scale, edges: Sequence[float], bands: Sequence[tuple[float, float]]
) -> Iterator[Chart]:
    def series(name: str) -> list[float | None]:
        return [*line.series.get(name, ()), *[None] * len(edges)][: len(edges) - 1]

    def limits(*measures: str) -> list[tuple[str, float]]:
        return [(limit.expectation, limit.value) for limit in details.limits if limit.measure in measures]

    def extent(curves: Sequence[Curve], lines: Sequence[tuple[str, float]]) -> list[float]:
        return [0, *(value for curve in curves for value in curve.values if value), *(value for _, value in lines)]

    chart = partial(Chart, x=x, show_x=show_moment, edges=edges, bands=bands)
    curves = [Curve(name, series(name)) for name in PERCENTILES if name in USUAL_PERCENTILES or limits(name)]
    y = fitting_scale(extent(curves, lines := limits(*PERCENTILES)))
    remark = "logarithmic scale" if y.is_logarithmic else ""
    yield chart("Latency", y=y, show_y=show_duration, curves=curves, limits=lines, remark=remark)

    counts = [(total or 0, failed or 0) for total, failed in zip(series("requests"), series("failed"), strict=True)]
    curves = [Curve("failed", [min(failed / total, 1) if total >= 1 else None for total, failed in counts], True)]
    lines = limits("errors") + [limit for limit in limits("failed") if not limit[1]]
    y = linear_scale(max(LEAST_SHARE, *extent(curves, lines)), ceiling=1)
    remark = f"{sum(failed for _, failed in counts):,.0f} of {sum(total for total, _ in counts):,.0f} in all phases"
    yield chart("Errors", y=y, show_y=show_share, curves=curves, limits=lines, remark=remark)

    if lines := limits("throughput"):
        # A bucket in which a phase starts or ends is only partly filled, and would look like a drop.
        full = median([total for total, _ in counts if total > 0] or [1])
        curves = [Curve("succeeded", [(n - failed) / line.width if n >= full else None for n, failed in counts])]
        y = linear_scale(max(extent(curves, lines)))
        yield chart("Throughput", y=y, show_y=partial(show_value, "throughput"), curves=curves, limits=lines)

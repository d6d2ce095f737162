"""Whether a stretch of time meets a blackout window. Times are seconds since the epoch."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta

from envclone.model.blackout import Blackout
from envclone.model.errors import Problem
from envclone.model.units import LONGEST, show_duration
from envclone.policy.attempt import Attempt

MOST_WINDOWS_AHEAD = 400


def in_blackout(attempt: Attempt, windows: Sequence[Blackout], now: float) -> Iterator[Problem]:
    if (met := _first_met(windows, now, attempt.seconds)) is None:
        return
    window, start, _ = met
    rule = f"the blackout {window.text!r}"
    what = f"{rule} is in force"
    if start > now:
        what = f"it can last {show_duration(attempt.seconds)}, and {rule} starts at {_shown(start, window)}"
    free = _next_free(windows, now, attempt.seconds)
    remedy = "change policy.blackout" if free is None else f"try again from {_shown(free, window)}"
    yield Problem("blackout", f"{attempt.name} cannot start: {what}; {remedy}")


def _next_free(windows: Sequence[Blackout], moment: float, seconds: float) -> float | None:
    for _ in range(MOST_WINDOWS_AHEAD):
        if (met := _first_met(windows, moment, seconds)) is None:
            return moment
        moment = met[2]
    return None


def _first_met(windows: Sequence[Blackout], now: float, seconds: float) -> tuple[Blackout, float, float] | None:
    until = now + min(seconds, 10 * LONGEST)
    met = ((window, *span) for window in windows if (span := next(_spans(window, now, until), None)))
    return min(met, key=lambda each: each[1], default=None)


def _spans(window: Blackout, since: float, until: float) -> Iterator[tuple[float, float]]:
    first, last = (datetime.fromtimestamp(moment, window.zone).date() for moment in (since, until))
    # Yesterday's may reach past midnight.
    for number in range(max(first.toordinal() - 1, window.first.toordinal()), min(last, window.last).toordinal() + 1):
        if (day := date.fromordinal(number)).weekday() in window.weekdays:
            midnight = datetime.combine(day, time(), window.zone)
            start = min(_readings(midnight + timedelta(minutes=window.start)))
            end = max(_readings(midnight + timedelta(minutes=window.end)))
            if start <= until and end > since:
                yield start, end


def _readings(moment: datetime) -> list[float]:
    """When the clocks change, a time of day has two."""
    return [moment.replace(fold=fold).timestamp() for fold in (0, 1)]


def _shown(moment: float, window: Blackout) -> str:
    return f"{datetime.fromtimestamp(moment, window.zone).astimezone(window.zone):%a %Y-%m-%d %H:%M %Z}"

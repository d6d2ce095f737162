"""A schedule, shown much as users write it."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

from envclone.faults.schedule import Schedule
from envclone.model.units import show_duration

SPANS = ("period", "over", "every")
MOST_SHOWN = 6


def show_items(count: float) -> str:
    return "1 item" if count == 1 else f"{count:.0f} items"


def schedule_json(schedule: Schedule, convert: Callable[[Any], object]) -> dict[str, Any]:
    """Times are seconds, as in all JSON output. `convert` is given each value."""
    spans = _spans(schedule, show_items if schedule.by_items else float)
    return {type(schedule).__name__.lower(): [convert(value) for value in schedule.values], **spans}


def schedule_text(schedule: Schedule, show: Callable[[Any], str], *, in_full: bool = False) -> str:
    values = [show(value) for value in schedule.values]
    if len(values) > MOST_SHOWN and not in_full:
        values[MOST_SHOWN - 2 : -1] = ["..."]
    spans = _spans(schedule, show_items if schedule.by_items else show_duration)
    parts = {type(schedule).__name__.lower(): values, **spans}
    texts = (
        f"{key}: [{', '.join(part)}]" if isinstance(part, list) else f"{key}: {part}" for key, part in parts.items()
    )
    return f"{{{', '.join(texts)}}}"


def _spans(schedule: Schedule, show: Callable[[float], object]) -> dict[str, Any]:
    given = {field.name: getattr(schedule, field.name) for field in fields(schedule) if field.name in SPANS}
    return {
        key: list(map(show, span)) if isinstance(span, tuple) else show(span) for key, span in given.items() if span
    }

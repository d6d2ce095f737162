"""Which items met which step of which fault, and which "day" it was."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from envclone.faults.schedule import ROUNDING, Ramp, Steps
from envclone.graph.plan import FaultPlan
from envclone.trials.observing.measured import NotMeasurableError
from envclone.trials.observing.readings import Readings
from envclone.trials.observing.values import is_number, spelled


@dataclass(frozen=True)
class Step:
    """A fault without a schedule is one step."""

    label: str
    items: tuple[int, ...]


def step_labels(seen: Readings, number: int) -> list[str]:
    fault = seen.faults[number]
    schedule = fault.course.leading if fault.course else None
    name = f"fault {number + 1} ({fault.kind})"
    if schedule is None:
        return [name]
    if schedule.step_count is None:
        raise NotMeasurableError(f"the ramp of {name} has no steps; give it `every`")
    steps = range(schedule.step_count)
    values = tuple(map(spelled, schedule.values))
    if isinstance(schedule, Ramp) and schedule.every:
        values = tuple(spelled(schedule.at(step * schedule.every).value) for step in steps)
    labels = [f"step {step + 1}" + (f" ({values[step]:.4g})" if is_number(values[step]) else "") for step in steps]
    return labels if len(seen.faults) == 1 else [f"{name}, {label}" for label in labels]


def steps_of(seen: Readings, number: int) -> list[Step]:
    """A step has every item sent during it, also those that the fault's `probability` or `match` spared."""
    labels = step_labels(seen, number)
    items: list[list[int]] = [[] for _ in labels]
    for item, step in _items_under(seen, number):
        items[step].append(item)
    steps = [Step(label, tuple(members)) for label, members in zip(labels, items, strict=True)]
    if not seen.is_partial and (empty := next((step for step in steps if not step.items), None)):
        raise NotMeasurableError(f"no item was sent during {empty.label}")
    return [step for step in steps if step.items]


def all_steps(seen: Readings) -> list[Step]:
    """Of every fault. One with no steps of its own adds none while another's steps cover it."""
    stepped = {number: steps_of(seen, number) for number, fault in enumerate(seen.faults) if _has_steps(fault)}
    covered = {item for steps in stepped.values() for step in steps for item in step.items}
    # Faults that move together, such as one for each sensor, have the same steps.
    distinct: dict[tuple[int, ...], Step] = {}
    for number in range(len(seen.faults)):
        under = {item for item, _ in _items_under(seen, number)}
        if number in stepped or not (under and under <= covered):
            for step in stepped.get(number) or steps_of(seen, number):
                distinct.setdefault(step.items, step)
    return list(distinct.values())


def _has_steps(fault: FaultPlan) -> bool:
    return bool(fault.course and fault.course.leading and fault.course.leading.step_count)


def _items_under(seen: Readings, number: int) -> Iterator[tuple[int, int]]:
    course = seen.faults[number].course
    spells = [spell for spell in seen.run.spells if spell.fault == number]
    # By the time clock, an item may be due in one step and meet the fault in the next.
    met = {c.item: touch.step or 0 for c in seen.run.crossings for touch in c.touches if touch.fault == number}
    too_late = _too_late(seen, number)
    for item in seen.items:
        due = seen.run.passes[item].due
        if item in met:
            yield item, met[item]
            continue
        if course and course.items is not None:
            is_under = item in course.items
        else:
            is_under = any(spell.began <= due < spell.ended for spell in spells)
        if is_under and item not in too_late:
            yield item, (course.stage(item, due - spells[0].began if spells else 0).step or 0) if course else 0


def _too_late(seen: Readings, number: int) -> set[int | None]:
    """The items that came to the fault's edges only once it was over, and would pass for ones that withstood it.

    By the item clock that happens on a hop without `traceparent`, where the hub goes by the latest item sent.
    """
    fault, passes = seen.faults[number], seen.run.passes
    if fault.course and fault.course.items is not None:
        ended = passes[fault.course.items.stop].due if fault.course.items.stop < len(passes) else math.inf
    else:
        ended = max((spell.ended for spell in seen.run.spells if spell.fault == number), default=math.inf)
    on_edges = [crossing for crossing in seen.run.crossings if crossing.edge in fault.edges]
    return {each.item for each in on_edges} - {each.item for each in on_edges if each.began < ended}


@dataclass(frozen=True, repr=False)
class Calendar:
    """A day is a step of the schedule of the fault that drifts. Days go on after its last step."""

    seen: Readings
    fault: int
    length: float
    by_items: bool
    start: float
    """An item or a time, as its clock is."""

    def day(self, item: int | None, at: float) -> int:
        """Of something that happened for an item, or else at a time."""
        if self.by_items and item is None:
            item = bisect_right(self.seen.run.passes, at, key=lambda each: each.due) - 1
        position = item if self.by_items and item is not None else at
        return int(max(position - self.start, 0) / self.length + ROUNDING) + 1


def calendar_of(seen: Readings) -> Calendar:
    clocks = {clock: number for number, fault in reversed([*enumerate(seen.faults)]) if (clock := _clock(fault))}
    if not clocks:
        raise NotMeasurableError("there are no days: no fault has `steps`, or a `ramp` with `every`")
    if len(clocks) > 1:
        raise NotMeasurableError("the faults' schedules disagree on what a day is; give them one `after` and `every`")
    (length, by_items, start), number = clocks.popitem()
    if not by_items:
        start = min((spell.began for spell in seen.run.spells if spell.fault == number), default=seen.until)
    return Calendar(seen, number, length, by_items, start)


def _clock(fault: FaultPlan) -> tuple[float, bool, float] | None:
    if fault.course and isinstance(schedule := fault.course.leading, Steps | Ramp) and schedule.every:
        return schedule.every, schedule.by_items, fault.course.first_item if schedule.by_items else fault.after
    return None

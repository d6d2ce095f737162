"""When a fault acts, and how its settings move: items become the times at which they are due."""

import math
from dataclasses import replace
from typing import Any

from envclone.faults.course import PROBABILITY, Course
from envclone.faults.dns import Dns
from envclone.faults.latency import Latency
from envclone.faults.partition import Partition
from envclone.faults.schedule import ROUNDING, Square, Steps
from envclone.graph.plan import FaultPlan
from envclone.graph.wires import Wire
from envclone.model.fault import FaultSpec, schedules_of
from envclone.model.schedule import Items
from envclone.model.section import InvalidKeyError
from envclone.model.units import show_duration

NO_LAST_ITEM = 1 << 32
NO_ITEMS = "only a trial's workload of requests has items; write a time here, such as 2s"


def timed(plan: FaultPlan, spec: FaultSpec, rate: float | None) -> FaultPlan:
    """`rate` is that of the workload's items, if it has any."""
    schedules, after, duration = schedules_of(spec), spec.after, spec.duration
    counted = [key for key, span in (("after", after), ("duration", duration)) if isinstance(span, Items)]
    counted += [key for key, schedule in schedules.items() if schedule.by_items]
    if counted and rate is None:
        raise InvalidKeyError(counted[0], NO_ITEMS)
    rate = rate or 1.0
    # Halfway between two items, so that the one is not hit and the other is.
    start = (after.count - 0.5) / rate if isinstance(after, Items) else after
    length = (duration.count - (0 if after else 0.5)) / rate if isinstance(duration, Items) else duration
    first_item, items = math.ceil(start * rate - ROUNDING), None
    has_times = any(isinstance(span, float) and span for span in (after, duration))
    has_times = has_times or not all(schedule.by_items for schedule in schedules.values())
    if (after or duration) and not has_times and _acts_on_one_item(plan.fault):
        items = range(first_item, first_item + duration.count if isinstance(duration, Items) else NO_LAST_ITEM)
    return replace(
        plan,
        after=start,
        duration=length,
        after_items=after.count if isinstance(after, Items) else None,
        duration_items=duration.count if isinstance(duration, Items) else None,
        course=Course(tuple(schedules.items()), first_item, items) if schedules or items else None,
    )


def _acts_on_one_item(fault: Any) -> bool:
    """A cut link, or a slow one, is so for all that crosses it. A retry must get through once it has healed."""
    return getattr(fault, "needs_http", False) or isinstance(fault, Latency)


def check_course(plan: FaultPlan, wires: list[Wire]) -> None:
    if not (plan.course and plan.course.varies_probability):
        return
    need = "a probability follows a schedule only where it is drawn for each request"
    remedy = "list several faults, each with its `after` and `duration`"
    if isinstance(plan.fault, Partition | Dns):
        raise InvalidKeyError(PROBABILITY, f"{need}, and {plan.kind} does not act on requests; {remedy}")
    if plain := next((wire for wire in wires if wire.protocol == "tcp"), None):
        raise InvalidKeyError(PROBABILITY, f"{need}, and {plain.caller} -> {plain.callee} is tcp; {remedy}")


def cut_short(plan: FaultPlan, count: int | None, rate: float) -> str | None:
    """A warning, if the fault ends before a schedule has had every value. A command has no `count` of items."""
    if plan.course is None:
        return None
    seconds = min(plan.duration or math.inf, math.inf if count is None else count / rate - plan.after)
    for name, schedule in plan.course.schedules:
        if schedule.by_items:
            has = math.ceil((plan.after + seconds) * rate - 1e-6) - plan.course.first_item
            if 0 < has < (needs := math.ceil(schedule.last_begins) + 1):
                return f"the schedule of `{name}` needs {needs:,} items to reach its end, and the fault has {has:,}"
        elif 0 < seconds < schedule.last_begins + (ROUNDING if isinstance(schedule, Steps | Square) else -ROUNDING):
            wanted, has_time = show_duration(schedule.last_begins), show_duration(seconds)
            return f"the schedule of `{name}` reaches its end after {wanted}, and the fault lasts {has_time}"
    return None

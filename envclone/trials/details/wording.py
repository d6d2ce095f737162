"""A workload and a fault's settings in a few words. Bodies, queries and arguments are left out: they may be secret."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import partial
from typing import get_type_hints

from envclone.graph.plan import FaultPlan
from envclone.model.schedule_words import schedule_text
from envclone.model.units import show_duration, show_share
from envclone.trials.planning import TrialPlan

SHOWN_STEPS = 3
NUMBERS: Mapping[str, Callable[[float], str]] = {
    "duration": show_duration,
    "gap": show_duration,
    "time limit": show_duration,
    "core share": show_share,
    "memory size": lambda size: f"{size / (1 << 20):,.0f}MiB",
    "rate": "{:.4g}/s".format,
    "speed": "{:,.0f} B/s".format,
}
"""By the label of a setting's type."""
PLAIN_TEXTS = ("signal", "status", "any status", "ending", "path", "secret", "json path", "op", "side", "cause")


def workload_words(plan: TrialPlan) -> str:
    workload = plan.experiment.workload
    if workload.command:
        return f"a command, in {workload.service}" if workload.service else "a command"
    steps = [f"{step.request.method} {step.request.path.partition('?')[0]}" for step in workload.all_steps]
    more = f" and {len(steps) - SHOWN_STEPS} more" if len(steps) > SHOWN_STEPS else ""
    targets = ", ".join(dict.fromkeys(plan.products[step.target] for step in workload.all_steps))
    return f"{', '.join(steps[:SHOWN_STEPS])}{more} to {targets}, {plan.count:,} times at {workload.rate:g}/s"


def fault_words(plan: FaultPlan) -> str:
    # A third party's kind carries its settings in a mapping, without their types.
    settings = getattr(plan.fault, "settings", None)
    hints, words = get_type_hints(type(plan.fault), include_extras=True), []
    schedules = dict(plan.course.schedules) if plan.course else {}
    for name, value in (vars(plan.fault) if settings is None else settings).items():
        label = str(getattr(hints.get(name), "__metadata__", [""])[0])
        if name in schedules:
            words.append(f"{name} {schedule_text(schedules[name], partial(_value_words, label))}")
        elif isinstance(value, int | float) and value:
            words.append(f"{name} {NUMBERS.get(label, str)(value)}")
        elif label in PLAIN_TEXTS and value:
            words.append(f"{name} {value}")
    if "probability" in schedules:
        words.append(f"probability {schedule_text(schedules['probability'], show_share)}")
    elif plan.probability < 1:
        words.append(f"probability {show_share(plan.probability)}")
    if plan.first:
        words.append(f"first {plan.first}")
    if plan.match:
        words.append(" ".join(["only", *(str(part) for part in dataclasses.astuple(plan.match) if part)]))
    return ", ".join(words)


def _value_words(label: str, value: object) -> str:
    if isinstance(value, int | float):
        return NUMBERS.get(label, str)(value)
    return str(value) if label in PLAIN_TEXTS else "..."

"""Slow drift."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean
from typing import Any

from envclone.model.observe import ANY_TRUTH, Decision
from envclone.trials.observing.caveats import few_read
from envclone.trials.observing.measured import Measured, NotMeasurableError, Point
from envclone.trials.observing.readings import Readings
from envclone.trials.observing.signals import first_faulted, first_new_alarm, masking, watched_until
from envclone.trials.observing.spelling import require_spelt
from envclone.trials.observing.steps import Step, calendar_of, steps_of
from envclone.trials.observing.values import is_among, same


def detection_lag(seen: Readings, control: Readings) -> Measured:
    calendar, drifted = calendar_of(seen), first_faulted(seen)
    first_day = calendar.day(drifted.item, drifted.began)
    if alarm := first_new_alarm(seen, control, drifted.began):
        return Measured(max(calendar.day(alarm.item, alarm.at) - first_day, 0), warning=masking(control))
    watched = min(watched_until(seen), seen.run.passes[-1].due) if not calendar.by_items else watched_until(seen)
    # While the workload runs, today's alarm may still come.
    if (quiet_days := calendar.day(None, watched) - first_day - seen.is_partial) < 0:
        raise NotMeasurableError("the first day of drift has not ended")
    return Measured(longer_than=quiet_days, warning=masking(control))


def degradation_curve_shape(seen: Readings, control: Readings) -> Measured:
    control.require_some_right()
    days = steps_of(seen, calendar_of(seen).fault)
    expected, curve = _accuracy(days, control.correctness()), _accuracy(days, seen.correctness(may_be_absent=True))
    losses = [0.0, *(max(0.0, there.value - here.value) for here, there in zip(curve, expected, strict=True))]
    if not max(losses):
        why_not = "no accuracy was lost on any day, so the curve has no shape"
        return Measured(why_not=why_not, curve=curve, control_curve=expected)
    steepest = max(today - yesterday for yesterday, today in pairwise(losses))
    return Measured(steepest / max(losses), curve=curve, control_curve=expected)


def _accuracy(days: list[Step], correct: dict[int, bool]) -> tuple[Point, ...]:
    points = []
    for number, day in enumerate(days, 1):
        if not (flags := [correct[item] for item in day.items if item in correct]):
            raise NotMeasurableError(f"no item of day {number} has a truth")
        points.append(Point(f"day {number}", number, fmean(flags), len(flags)))
    return tuple(points)


def downstream_decision_impact(seen: Readings, control: Readings) -> Measured:
    decision = seen.observe.decision
    assert decision
    here, there, truths = seen.by_item(decision.source), control.by_item(decision.source), seen.truths()
    if not (items := [item for item in truths if item in here and item in there]):
        raise NotMeasurableError("no item with a truth was decided in both clones")
    # A misspelt pair would cost 1, however dear it was declared to be.
    require_spelt("cost", list(decision.cost), (*here.values(), *there.values()))
    require_spelt("cost", [truth for costs in decision.cost.values() for truth in costs], truths.values())
    tolerance = seen.tolerance if seen.observe.answer and seen.observe.answer.source == decision.source else 0.0
    # If decisions and truths are different words, each costs 1 in both clones, and no harm could show.
    if not any(
        _declared_cost(decision, there[item], truths[item]) is not None or same(there[item], truths[item], tolerance)
        for item in items
    ):
        raise NotMeasurableError("no decision of the control equals its truth or is listed under `cost`")

    def cost(decided: Any, truth: Any) -> float:
        declared = _declared_cost(decision, decided, truth)
        return float(not same(decided, truth, tolerance)) if declared is None else declared

    extra = fmean(cost(here[item], truths[item]) - cost(there[item], truths[item]) for item in items)
    # An item that is decided alike in both clones adds nothing, whatever it costs.
    changed = (item for item in items if not same(here[item], there[item], tolerance))
    pairs = [(decisions[item], truths[item]) for item in changed for decisions in (here, there)]
    return Measured(
        extra,
        warning=few_read(seen, len(items), "a truth and a decision in both clones"),
        doubt=next(_stray_costs(decision, pairs, [*here.values(), *there.values()], list(truths.values())), None),
    )


def _stray_costs(
    decision: Decision, pairs: list[tuple[Any, Any]], decisions: list[Any], truths: list[Any]
) -> Iterator[str]:
    """A key that never came may be the wrong word for a pair that got the default cost."""
    unlisted = [decided for decided, truth in pairs if _declared_cost(decision, decided, truth) is None]
    strays = []
    if not all(is_among(decided, decision.cost) for decided in unlisted):
        strays += [name for name in decision.cost if not is_among(name, decisions)]
    for name, costs in decision.cost.items():
        if is_among(name, unlisted):
            strays += [truth for truth in costs if not is_among(truth, truths)]
    for word in strays:
        yield f"`cost` lists {word!r}, which never came, and lacks a pair that did; correct it, or list every pair"


def _declared_cost(decision: Decision, decided: Any, truth: Any) -> float | None:
    costs = next((costs for name, costs in decision.cost.items() if same(name, decided)), {})
    return next((cost for name, cost in costs.items() if same(name, truth)), costs.get(ANY_TRUTH))

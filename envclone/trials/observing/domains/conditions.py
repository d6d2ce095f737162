"""Hostile operating conditions."""

from envclone.trials.observing.domains.partitions import divergence
from envclone.trials.observing.measured import Measured, NotMeasurableError, lowest_share, share
from envclone.trials.observing.readings import Readings
from envclone.trials.observing.signals import first_faulted, first_new_alarm, masking, watched_until
from envclone.trials.observing.steps import all_steps
from envclone.trials.observing.values import is_among


def output_stability_curve(seen: Readings, control: Readings) -> Measured:
    diverges = divergence(seen, control)
    if not (steps := all_steps(seen)):
        raise NotMeasurableError("no item was sent while a fault was in force")
    return lowest_share((step.label, tuple(not diverges[item] for item in step.items)) for step in steps)


def detection_latency(seen: Readings, control: Readings) -> Measured:
    began = first_faulted(seen).began
    if alarm := first_new_alarm(seen, control, began):
        return Measured(alarm.at - began, warning=masking(control))
    return Measured(longer_than=max(watched_until(seen) - began, 0.0), warning=masking(control))


def false_action_rate(seen: Readings) -> Measured:
    decision = seen.observe.decision
    assert decision
    decisions = seen.by_item(decision.source)
    inert = (*decision.no_action, *(seen.observe.answer.abstain if seen.observe.answer else ()))
    idle = (item for item, truth in seen.truths().items() if is_among(truth, decision.no_action))
    acted = (item in decisions and not is_among(decisions[item], inert) for item in idle)
    return share(acted, "no item's truth is one of `no_action`")

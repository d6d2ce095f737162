"""Warnings, before anything runs, that an experiment cannot hold or will say less than it seems to."""

import math
from collections.abc import Iterator

from envclone.model.errors import Problem
from envclone.model.expectation import REQUEST_MEASURES, Expectation
from envclone.model.units import show_duration
from envclone.trials.judging import tolerated_share
from envclone.trials.planning import TrialPlan
from envclone.trials.statistics import samples_needed


def foreseen(plan: TrialPlan) -> Iterator[Problem]:
    experiment = plan.experiment
    workload, at = experiment.workload, experiment.origin.at
    covering = ("exit",) if workload.command else ("errors", "failed")
    if not any(expectation.name in covering for expectation in experiment.expect):
        example = "the command fails; add `exit == 0`" if workload.command else "requests fail; add `errors < 5%`"
        yield Problem(
            "errors-not-covered", f"no expectation covers errors, so it can hold while {example}", at("expect")
        )
    in_window = _requests_in_window(plan)
    for index, expectation in enumerate(experiment.expect):
        if why := _unmeasurable(expectation, plan):
            message = f"`{expectation}` will have nothing to count and be inconclusive: {why}"
            yield Problem("unmeasurable", message, at("expect", index))
        elif (share := tolerated_share(expectation)) and in_window < (needed := samples_needed(0, share) or math.inf):
            message = (
                f"too few requests: `{expectation}` needs at least {needed} to hold, and {in_window} are measured, "
                "so it is inconclusive at best"
            )
            yield Problem("too-few-requests", message, at("expect", index))
    length = plan.count / workload.rate
    for index, fault in enumerate(experiment.faults):
        if not workload.command and fault.after >= length:
            message = f"it starts after {show_duration(fault.after)}, but the workload lasts {show_duration(length)}"
            yield Problem("fault-too-late", f"this fault may never fire: {message}", at("faults", index, "after"))


def _unmeasurable(expectation: Expectation, plan: TrialPlan) -> str | None:
    if plan.experiment.workload.command:
        needs_requests = expectation.name in (*REQUEST_MEASURES, "recovery", "amplification")
        return "a command workload has `exit`, `calls` and probes, but no requests" if needs_requests else None
    if expectation.name == "exit":
        return "only a command workload has an exit code"
    return "there is no fault to recover from" if expectation.name == "recovery" and not plan.faults else None


def _requests_in_window(plan: TrialPlan) -> int:
    experiment = plan.experiment
    if not experiment.faults or experiment.window == "all":
        return plan.count
    rate = experiment.workload.rate
    start = min(fault.after for fault in experiment.faults)
    end = max(fault.after + (fault.duration or math.inf) for fault in experiment.faults)
    return max(0, round(min(plan.count, end * rate) - start * rate))

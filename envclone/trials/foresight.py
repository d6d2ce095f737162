"""Warnings, before anything runs, that an experiment cannot hold or will say less than it seems to."""

import math
from collections.abc import Iterator

from envclone.faults.latency import Latency
from envclone.faults.restart import Restart
from envclone.faults.schedule import ROUNDING
from envclone.graph.plan import FaultPlan
from envclone.graph.schemas import Schemas
from envclone.graph.timing import cut_short
from envclone.model.errors import Problem
from envclone.model.expectation import REQUEST_MEASURES, VIOLATIONS, Expectation
from envclone.model.observe_measures import AI_MEASURES
from envclone.model.units import show_duration
from envclone.trials.ai_verdicts.foresight import foreseen_of_ai
from envclone.trials.judging import UPPER_LIMITS, tolerated_share
from envclone.trials.measures import PERCENTILES
from envclone.trials.planning import TrialPlan
from envclone.trials.statistics import samples_needed
from envclone.trials.traffic.duties import Duties
from envclone.trials.traffic.findings import WHAT_COUNTS


def foreseen(plan: TrialPlan, *, may_be_explored: bool = False) -> Iterator[Problem]:
    experiment = plan.experiment
    workload, at = experiment.workload, experiment.origin.at
    covering = ("exit",) if workload.command else ("errors", "failed")
    # Such a file is written for `explore`, where a limit on errors would be broken by nearly every fault.
    is_invariant = not experiment.faults and all(each.name in experiment.probes for each in experiment.expect)
    if not (may_be_explored and is_invariant) and not any(each.name in covering for each in experiment.expect):
        example = "the command fails; add `exit == 0`" if workload.command else "requests fail; add `errors < 5%`"
        yield Problem(
            "errors-not-covered", f"no expectation covers errors, so it can hold while {example}", at("expect")
        )
    if plan.left_out:
        message = (
            f"the clone leaves out {', '.join(plan.left_out)}, since no edge leads there; say what runs with `root`"
        )
        yield Problem("left-out", message, at("workload", "target"))
    in_window = _requests_in_window(plan)
    for index, expectation in enumerate(experiment.expect):
        if expectation.name in AI_MEASURES:
            continue
        if why := _unmeasurable(expectation, plan):
            message = f"`{expectation}` will have nothing to count and be inconclusive: {why}"
            yield Problem("unmeasurable", message, at("expect", index))
        elif (
            expectation.name == "throughput"
            and expectation.comparison[0] == ">"
            and not expectation.met_by(workload.rate)
        ):
            yield Problem(
                "unreachable", f"`{expectation}` cannot hold at a rate of {workload.rate:g}/s", at("expect", index)
            )
        elif (share := tolerated_share(expectation)) and in_window < (needed := samples_needed(0, share) or math.inf):
            message = (
                f"too few requests: `{expectation}` needs at least {needed} to hold, and {in_window} are measured, "
                "so it can be refuted or inconclusive, but not held"
            )
            yield Problem("too-few-requests", message, at("expect", index))
    yield from foreseen_of_ai(plan, in_window)
    for index, fault in enumerate(plan.faults if len(plan.faults) == len(experiment.faults) else ()):
        if doubt := _fault_doubt(fault, plan):
            yield Problem("weak-fault", doubt, at("faults", index))
    for index, condition in enumerate(experiment.abort_when):
        if condition.name in ("errors", "failed", *PERCENTILES) and condition.comparison in UPPER_LIMITS:
            message = (
                f"`{condition}` is true of a healthy system, and would abort its trial; say what is too much, with >"
            )
            yield Problem("reversed-abort", message, at("abort_when", index))
    if experiment.probes and (experiment.faults or workload.warmup) and 0 < len(plan.items) <= plan.count:
        message = (
            "the baseline and recovery send these items too, so a probe may find one that the workload lost; "
            "give the file more items than `count`, and they will use those"
        )
        yield Problem("shared-items", message, at("workload", "items"))


def _fault_doubt(spec: FaultPlan, plan: TrialPlan) -> str | None:
    workload, fault = plan.experiment.workload, spec.fault
    if not workload.command and spec.after >= (length := plan.count / workload.rate):
        timing = f"it starts after {show_duration(spec.after)}, but the workload lasts {show_duration(length)}"
        return f"this fault may never fire: {timing}"
    is_by_item = bool(spec.course and spec.course.items)  # Such delays run to their end.
    if isinstance(fault, Latency) and spec.duration and fault.delay >= spec.duration and not is_by_item:
        return f"no delay outlasts its fault, so none will be longer than the duration, {show_duration(spec.duration)}"
    if isinstance(fault, Restart) and workload.command and not spec.after:
        return "this restart may be over before the command has sent anything; give it an `after`"
    return cut_short(spec, None if workload.command else plan.count, workload.rate)


def _unmeasurable(expectation: Expectation, plan: TrialPlan) -> str | None:
    if expectation.name == VIOLATIONS:
        duties = Duties(Schemas(plan.constellation))
        why = WHAT_COUNTS if duties.out_of_scope else "no product in its clone has a `schema`, `expects` or `sends`"
        return None if duties.recorded else why
    if plan.experiment.workload.command:
        needs_requests = expectation.name in (*REQUEST_MEASURES, "recovery", "amplification")
        return "a command workload has `exit`, `calls` and probes, but no requests" if needs_requests else None
    if expectation.name == "exit":
        return "only a command workload has an exit code"
    return "there is no fault to recover from" if expectation.name == "recovery" and not plan.faults else None


def _requests_in_window(plan: TrialPlan) -> int:
    experiment = plan.experiment
    if not plan.faults or experiment.window == "all":
        return plan.count
    rate = experiment.workload.rate
    start = min(fault.after for fault in plan.faults)
    end = max(fault.after + (fault.duration or math.inf) for fault in plan.faults)
    # An item is due at each whole number, and a fault that is given in items starts halfway between two.
    return max(0, math.ceil(min(plan.count, end * rate) - ROUNDING) - math.ceil(start * rate - ROUNDING))

"""A trial's details. Whatever goes wrong with them, the verdict stands."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from envclone.clones.fault_state import FaultState
from envclone.clones.live import LiveClone
from envclone.graph.plan import FaultPlan, edge_name
from envclone.ledger.details import MOST_FAULTS, Details, FaultWindow, Limit, Phase, write_details
from envclone.ledger.home import Home
from envclone.model.expectation import REQUEST_MEASURES
from envclone.trials.ai_verdicts.wording import BY_STEP
from envclone.trials.details.tails import tails_of
from envclone.trials.details.timeline import timeline_of
from envclone.trials.details.topology import Calls, nodes_of, traffic_of
from envclone.trials.details.wording import fault_words, workload_words
from envclone.trials.evidence import Evidence
from envclone.trials.planning import TrialPlan

MOST_LIMITS = 20


def gather_details(plan: TrialPlan, evidence: Evidence, clone: LiveClone, calls: Calls) -> Details:
    try:
        return _details(plan, evidence, clone, calls)
    except Exception as error:
        # Its message has not been through the redactor, which may be what failed.
        return Details(failure=type(error).__name__)


def keep_details(home: Home, trial: str, details: Details) -> None:
    """Once the verdict is in the journal."""
    with suppress(Exception):
        write_details(home, trial, details)


def _details(plan: TrialPlan, evidence: Evidence, clone: LiveClone, calls: Calls) -> Details:
    system, rate, stretches = plan.constellation, plan.experiment.workload.rate, evidence.stretches
    origin = evidence.began
    if origin is None:  # It got no further than its baseline.
        origin = max((each.samples.due[-1] + 1 / rate for each in stretches if each.samples), default=0.0)
    traffic = traffic_of(system, plan.faults, *_counts_around_faults(evidence, calls), calls)
    states = evidence.faults or [FaultState() for _ in plan.faults]
    limits = [
        Limit(expectation.text, expectation.name, float(expectation.limit))
        for expectation in plan.experiment.expect
        if expectation.name in (*REQUEST_MEASURES, "recovery", *BY_STEP)
    ]
    return Details(
        workload=clone.redact(workload_words(plan)),
        nodes=tuple(nodes_of(system, traffic)),
        traffic=tuple(traffic),
        faults=tuple(_window(*pair, origin, clone) for pair in zip(plan.faults, states, strict=True))[:MOST_FAULTS],
        phases=tuple(_phases(evidence, origin, rate)),
        timeline=timeline_of(stretches, origin, rate),
        limits=tuple(limits[:MOST_LIMITS]),
        logs=tuple(tails_of(dict(_logs(plan, clone)), clone.redact)),
    )


def _counts_around_faults(evidence: Evidence, last: Calls) -> tuple[Calls, Calls]:
    """Around the workload, if no fault began."""
    if evidence.ended is None:
        return last, last
    if not (begun := [state for state in evidence.faults if state.started is not None]):
        return evidence.calls_at_start, evidence.calls_at_end or last
    first = min(begun, key=lambda state: state.started or 0)
    return first.calls_at_start, max(begun, key=lambda state: state.ended or math.inf).calls_at_end or last


def _window(fault: FaultPlan, state: FaultState, origin: float, clone: LiveClone) -> FaultWindow:
    times = (None if time is None else round(time - origin, 4) for time in (state.started, state.ended, state.spent))
    services = tuple(dict.fromkeys(edge_name(name) for name, _ in fault.instances))
    return FaultWindow(clone.redact(fault_words(fault)), services, *times)


def _phases(evidence: Evidence, origin: float, rate: float) -> Iterator[Phase]:
    spans = {
        stretch.phase: (stretch.samples.due[stretch.first], stretch.samples.due[-1] + 1 / rate)
        for stretch in evidence.stretches
        if len(stretch.samples) > stretch.first
    }
    if evidence.ended is not None:
        spans["workload"] = origin, evidence.ended
    return (Phase(name, round(start - origin, 4), round(end - origin, 4)) for name, (start, end) in spans.items())


def _logs(plan: TrialPlan, clone: LiveClone) -> Iterator[tuple[str, Path]]:
    for name, contract in sorted(plan.constellation.contracts.items()):
        replicas = contract.run.replicas if contract.run else 1
        for number in range(1, replicas + 1):
            yield f"{name}/{number}" if replicas > 1 else name, clone.folder.log(name, number)

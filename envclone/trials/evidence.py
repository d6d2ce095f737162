"""What a trial gathered, and the verdict that follows from it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from envclone.clones.fault_state import FaultState
from envclone.graph.plan import Edge
from envclone.model.expectation import REQUEST_MEASURES, Expectation
from envclone.model.units import show_duration, show_share
from envclone.trials.judging import UPPER_LIMITS, judge, judge_as_observed
from envclone.trials.measures import PERCENTILES, Value, request_measures
from envclone.trials.planning import TrialPlan
from envclone.trials.result import ExpectationResult, Verdict, combine
from envclone.trials.samples import Samples

LATE_SECONDS, TOLERATED_LATE_SHARE = 0.25, 0.1
CANNOT_KEEP_UP = "the load could not be kept up"


@dataclass
class Evidence:
    samples: Samples = field(default_factory=Samples)
    faults: list[FaultState] = field(default_factory=list)
    calls_at_start: Mapping[Edge, int] = field(default_factory=dict)
    calls_at_end: Mapping[Edge, int] = field(default_factory=dict)
    values: dict[str, Value] = field(default_factory=dict)
    """`recovery`, `exit` and the probes."""
    not_recovered_after: float | None = None
    command_ending: str = ""
    aborted: str | None = None
    invalid: str | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Conclusion:
    verdict: Verdict
    reason: str
    measures: dict[str, Value]
    expectations: tuple[ExpectationResult, ...]
    warnings: tuple[str, ...] = ()


def baseline_flaw(plan: TrialPlan, baseline: Samples) -> str | None:
    """Why the system was not sound before any fault, if so. A lower limit speaks of the fault, and is left out."""
    commonest = "".join(f" ({reason})" for reason, _ in baseline.reasons.most_common(1))
    if baseline.failed == len(baseline):
        return f"every request of the baseline failed, before any fault{commonest}"
    measures = request_measures(baseline, plan.experiment.workload.rate)
    best_throughput = plan.experiment.workload.rate * (1 - baseline.failed / len(baseline))
    for expectation in plan.experiment.expect:
        if (
            expectation.name == "throughput"
            and expectation.comparison in (">", ">=")
            and not expectation.met_by(best_throughput)
        ):
            return f"`{expectation}` was already broken in the baseline, at {best_throughput:.4g}/s"
        is_upper_limit = expectation.comparison in UPPER_LIMITS or (expectation.comparison, expectation.limit) == (
            "==",
            0,
        )
        if is_upper_limit and expectation.name in ("errors", "failed", *PERCENTILES):
            result = judge_as_observed(expectation, measures[expectation.name], baseline)
            if result.verdict == "refuted":
                return (
                    f"`{expectation}` was already broken in the baseline, before any fault: {result.reason}{commonest}"
                )
    return None


def conclude(plan: TrialPlan, evidence: Evidence) -> Conclusion:
    window, calls_before, calls_after = _window(plan, evidence)
    workload = plan.experiment.workload
    measures = {} if workload.command else request_measures(window, workload.rate)
    for name, edges in plan.edges.items():
        calls = count_calls(edges, calls_after) - count_calls(edges, calls_before)
        measures[name] = calls if name.startswith("calls") else calls / len(window) if window else None
    measures |= evidence.values
    if evidence.invalid and not evidence.faults and not evidence.samples:
        return Conclusion("invalid", evidence.invalid, measures, ())
    results = tuple(_judge(expectation, measures, window, evidence) for expectation in plan.experiment.expect)
    if invalid := evidence.invalid or next(_flaws(plan, evidence, window, results), None):
        return Conclusion("invalid", invalid, measures, results)
    if evidence.aborted:
        return Conclusion("refuted", evidence.aborted, measures, results)
    verdict = combine(result.verdict for result in results)
    if verdict == "held":
        return Conclusion(
            verdict, "every expectation holds", measures, results, tuple(_caveats(plan, evidence, window))
        )
    state = "is broken" if verdict == "refuted" else "is undecided"
    reason = "; ".join(f"`{r.expectation}` {state}: {r.reason}" for r in results if r.verdict == verdict)
    return Conclusion(verdict, reason, measures, results)


def _caveats(plan: TrialPlan, evidence: Evidence, window: Samples) -> Iterator[str]:
    """What a reader of `held` should also know."""
    if outside := evidence.samples.failed - window.failed:
        yield f"{outside} more requests failed while no fault was in force; only `window: all` counts them"
    system = plan.constellation
    for fault, state in zip(plan.faults, evidence.faults, strict=True):
        for name in dict.fromkeys(name for name, _ in fault.instances):
            protocols = set(system.contracts[name].ports.values())
            calls = frozenset(edge for edge in state.calls_at_end if edge[1].rpartition(".")[0] == name)
            is_called = count_calls(calls, state.calls_at_end) > count_calls(calls, state.calls_at_start)
            # Only of HTTP does the hub count each use, and a reader of a queue works without being called.
            if protocols == {"http"} and not is_called and not any(map(system.reads_messages, system.links_from[name])):
                yield f"nothing called {name} while the fault {fault.kind} was in force, so it was not put to the test"


def count_calls(edges: frozenset[Edge], calls: Mapping[Edge, int]) -> int:
    return sum(calls.get(edge, 0) for edge in edges)


def _window(plan: TrialPlan, evidence: Evidence) -> tuple[Samples, Mapping[Edge, int], Mapping[Edge, int]]:
    begun = [fault for fault in evidence.faults if fault.started is not None]
    if not begun or plan.experiment.window == "all":
        return evidence.samples.between(-math.inf), evidence.calls_at_start, evidence.calls_at_end
    first = min(begun, key=lambda fault: fault.started or 0)
    last = max(begun, key=lambda fault: fault.ended or math.inf)
    return (
        evidence.samples.under_way(first.started or 0, last.ended or math.inf),
        first.calls_at_start,
        last.calls_at_end,
    )


def _judge(
    expectation: Expectation, measures: Mapping[str, Value], window: Samples, seen: Evidence
) -> ExpectationResult:
    if expectation.name == "recovery" and seen.not_recovered_after is not None:
        reason = f"success was still not steady {show_duration(seen.not_recovered_after)} after the last fault ended"
        return ExpectationResult(expectation.text, "refuted", None, reason)
    has_nothing = not window and (expectation.name in REQUEST_MEASURES)
    result = judge(expectation, None if has_nothing else measures.get(expectation.measure), window)
    if expectation.name == "exit" and result.verdict == "refuted":
        return ExpectationResult(result.expectation, "refuted", result.observed, f"the command {seen.command_ending}")
    return result


def _flaws(
    plan: TrialPlan, evidence: Evidence, window: Samples, results: tuple[ExpectationResult, ...]
) -> Iterator[str]:
    for fault, state in zip(plan.faults, evidence.faults, strict=True):
        if not state.fired and not evidence.aborted:
            cause = "nothing that it matches crossed that edge" if fault.edges else "the service was not running"
            cause = (
                "the workload ended before it was due" if state.started is None else f"{cause} while it was in force"
            )
            yield f"the fault {fault.kind} on {fault.target} never fired: {cause}"
    late = sum(lateness > LATE_SECONDS for lateness in window.lateness) / max(len(window), 1)
    if late > TOLERATED_LATE_SHARE:
        yield f"{CANNOT_KEEP_UP}: {show_share(late)} of the requests were sent over {show_duration(LATE_SECONDS)} late"
    for expectation, result in zip(plan.experiment.expect, results, strict=True):
        is_slow = result.verdict == "refuted" and expectation.name in PERCENTILES
        if is_slow and judge(expectation, result.observed, window.if_sent_on_time()).verdict == "held":
            yield f"{CANNOT_KEEP_UP}: `{expectation}` is broken only by how late this machine sent the requests"

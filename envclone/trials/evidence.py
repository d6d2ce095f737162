"""What a trial gathered, and the verdict that follows from it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain

from envclone.clones.fault_state import FaultState
from envclone.graph.observed import Observation
from envclone.graph.plan import AWS, Edge
from envclone.ledger.details import Details
from envclone.model.expectation import REQUEST_MEASURES, VIOLATIONS, Expectation
from envclone.model.observe_measures import AI_MEASURES
from envclone.model.units import show_duration, show_share
from envclone.trials.ai_verdicts.judging import judge_measured
from envclone.trials.ai_verdicts.measuring import NOT_OBSERVED, kept
from envclone.trials.judging import UPPER_LIMITS, judge
from envclone.trials.measures import PERCENTILES, Value, request_measures
from envclone.trials.observing.measured import Measured, rounded
from envclone.trials.observing.run import Run
from envclone.trials.planning import TrialPlan
from envclone.trials.reach import unreached
from envclone.trials.result import ExpectationResult, Observed, Verdict, combine
from envclone.trials.samples import Samples, Stretch
from envclone.trials.traffic.findings import Findings
from envclone.trials.undercount import UNREADABLE, as_lower_bound

LATE_SECONDS, TOLERATED_LATE_SHARE = 0.25, 0.1
CANNOT_KEEP_UP = "the load could not be kept up"


@dataclass
class Evidence:
    samples: Samples = field(default_factory=Samples)
    faults: list[FaultState] = field(default_factory=list)
    calls_at_start: Mapping[Edge, int] = field(default_factory=dict)
    calls_at_end: Mapping[Edge, int] = field(default_factory=dict)
    hidden_at_start: Mapping[Edge, int] = field(default_factory=dict)
    hidden_at_end: Mapping[Edge, int] = field(default_factory=dict)
    """Where these two differ, requests may have passed that the hub could not count."""
    values: dict[str, Value] = field(default_factory=dict)
    """`recovery`, `exit` and the probes."""
    not_recovered_after: float | None = None
    command_ending: str = ""
    aborted: str | None = None
    invalid: str | None = None
    doubts: list[str] = field(default_factory=list)
    """Each keeps it from holding, though it may still be refuted."""
    warnings: list[str] = field(default_factory=list)
    traffic: Findings = field(default_factory=Findings)
    undeclared: list[Observation] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)
    began: float | None = None
    ended: float | None = None
    """These two are the workload's, on the monotonic clock."""
    details: Details = field(default_factory=Details)
    run: Run | None = None
    control: Run | None = None
    """These two last only until `observed` has been worked out from them."""
    observed: dict[str, Measured] = field(default_factory=dict)


@dataclass(frozen=True)
class Conclusion:
    verdict: Verdict
    reason: str
    measures: dict[str, Value]
    expectations: tuple[ExpectationResult, ...]
    warnings: tuple[str, ...] = ()
    observed: Mapping[str, Observed] = field(default_factory=dict)


@dataclass(frozen=True)
class _Span:
    """The time that is measured, with the hub's counts at each end."""

    start: float
    end: float
    calls_at_start: Mapping[Edge, int]
    calls_at_end: Mapping[Edge, int]


def conclude(plan: TrialPlan, evidence: Evidence) -> Conclusion:
    conclusion = _conclude(plan, evidence)
    found = {name: evidence.observed.get(name, NOT_OBSERVED) for name in plan.wanted}
    measures = conclusion.measures | {name: rounded(each.value) for name, each in found.items()}
    return replace(conclusion, measures=measures, observed={name: kept(name, each) for name, each in found.items()})


def _conclude(plan: TrialPlan, evidence: Evidence) -> Conclusion:
    span, samples, workload = _span(plan, evidence), evidence.samples, plan.experiment.workload
    # An earlier pass that succeeded may never have met the fault, and would only dilute the window.
    window, due = samples.with_stragglers(span.start, span.end, only_failed=True), samples.due_in(span.start, span.end)
    measures = {} if workload.command else request_measures(window, workload.rate)
    for name, edges in plan.edges.items():
        calls = count_calls(edges, span.calls_at_end) - count_calls(edges, span.calls_at_start)
        measures[name] = calls if name.startswith("calls") else calls / len(due) if due else None
    measures |= {**evidence.values, VIOLATIONS: evidence.traffic.measure}
    if evidence.invalid and not evidence.faults and not evidence.samples:
        return Conclusion("invalid", evidence.invalid, measures, ())
    wider = samples.with_stragglers(span.start, span.end, only_failed=False)
    results = tuple(
        _judge_latency(expectation, window, wider, workload.rate)
        if expectation.name in PERCENTILES
        else _judge(expectation, measures, window, evidence, plan.edges.get(expectation.measure, frozenset()))
        for expectation in plan.experiment.expect
    )
    flaws = chain(_unfired(plan, evidence), _lateness(plan, window, wider, results))
    if invalid := evidence.invalid or next(flaws, None):
        return Conclusion("invalid", invalid, measures, results)
    if evidence.aborted:
        return Conclusion("refuted", evidence.aborted, measures, results)
    verdict = combine(result.verdict for result in results)
    if verdict == "held" and (escape := next(_escapes(plan, evidence), None)):
        return Conclusion("inconclusive", escape, measures, results)
    if verdict == "held":
        return Conclusion(
            verdict, "every expectation holds", measures, results, tuple(_caveats(plan, evidence, window))
        )
    state = "is broken" if verdict == "refuted" else "is undecided"
    reason = "; ".join(f"`{r.expectation}` {state}: {r.reason}" for r in results if r.verdict == verdict)
    return Conclusion(verdict, reason, measures, results)


def _escapes(plan: TrialPlan, evidence: Evidence) -> Iterator[str]:
    yield from evidence.doubts
    for fault, state in zip(plan.faults, evidence.faults, strict=True):
        yield from (each.words for each in unreached(plan, fault, state) if each.is_decisive)
        if state.lapsed and (why := getattr(fault.fault, "why_missed", None)):
            yield (
                f"the fault {fault.kind} on {fault.target} could not act on {state.lapsed} of the messages "
                f"that it may have been meant for: {why}"
            )
        elif state.lapsed:
            tools = "; an MCP call over HTTP/2, batched or over 16 MiB" if fault.match and fault.match.tool else ""
            yield (
                f"the fault {fault.kind} on {fault.target} missed the requests on {_connections(state.lapsed)} "
                f"that the hub could not read ({UNREADABLE}; on AWS, a chunked or very large body{tools}) "
                "or answer; aim it at a port without such traffic, "
                "or use a kind that acts on connections, with no `match`"
            )


def _connections(count: int) -> str:
    return "1 connection" if count == 1 else f"{count} connections"


def _caveats(plan: TrialPlan, evidence: Evidence, window: Samples) -> Iterator[str]:
    """What a reader of `held` should also know."""
    if outside := evidence.samples.failed - window.failed:
        yield f"{outside} more requests failed while no fault was in force; only `window: all` counts them"
    for fault, state in zip(plan.faults, evidence.faults, strict=True):
        if state.unread and (why := getattr(fault.fault, "why_unread", None)):
            yield f"the fault {fault.kind} on {fault.target} {why}"
        elif state.unread:
            yield (
                f"the fault {fault.kind} on {fault.target} could not act on {_connections(state.unread)} "
                "that carried what it cannot read or change, such as a WebSocket"
            )
        yield from (each.words for each in unreached(plan, fault, state))


def count_calls(edges: frozenset[Edge], calls: Mapping[Edge, int]) -> int:
    def is_meant(caller: str, callee: str) -> bool:
        service, _, product = callee.rpartition(".")
        return (caller, callee) in edges or (product.isdigit() and (caller, f"{service}.*") in edges)

    return sum(count for edge, count in calls.items() if is_meant(*edge))


def _span(plan: TrialPlan, evidence: Evidence) -> _Span:
    begun = [fault for fault in evidence.faults if fault.started is not None]
    if not begun or plan.experiment.window == "all":
        return _Span(-math.inf, math.inf, evidence.calls_at_start, evidence.calls_at_end)
    first = min(begun, key=lambda fault: fault.started or 0)
    last = max(begun, key=lambda fault: fault.ended or math.inf)
    return _Span(first.started or 0, last.ended or math.inf, first.calls_at_start, last.calls_at_end)


def _judge_latency(expectation: Expectation, window: Samples, wider: Samples, rate: float) -> ExpectationResult:
    """`wider` also has the earlier passes that succeeded, perhaps slowed by the fault. They refute, but never help."""

    def on(samples: Samples) -> ExpectationResult:
        return judge(expectation, request_measures(samples, rate)[expectation.name], samples)

    first = on(window)
    may_refute = len(wider) > len(window) and first.verdict != "refuted" and expectation.comparison in UPPER_LIMITS
    if may_refute and (second := on(wider)).verdict == "refuted":
        return replace(second, reason=f"{second.reason}, with the requests that were under way when the fault began")
    return first


def _judge(
    expectation: Expectation, measures: Mapping[str, Value], window: Samples, seen: Evidence, edges: frozenset[Edge]
) -> ExpectationResult:
    if expectation.name in AI_MEASURES:
        return judge_measured(expectation, seen.observed.get(expectation.name, NOT_OBSERVED))
    if expectation.name == VIOLATIONS:
        return seen.traffic.judge(expectation)
    if expectation.name == "recovery" and seen.not_recovered_after is not None:
        reason = f"success was still not steady {show_duration(seen.not_recovered_after)} after the last fault ended"
        return ExpectationResult(expectation.text, "refuted", None, reason)
    has_nothing = not window and (expectation.name in REQUEST_MEASURES)
    result = judge(expectation, None if has_nothing else measures.get(expectation.measure), window)
    if count_calls(edges, seen.hidden_at_end) > count_calls(edges, seen.hidden_at_start):
        return as_lower_bound(expectation, result)
    if expectation.name == "exit" and result.verdict == "refuted":
        return ExpectationResult(result.expectation, "refuted", result.observed, f"the command {seen.command_ending}")
    return result


def _unfired(plan: TrialPlan, evidence: Evidence) -> Iterator[str]:
    for fault, state in zip(plan.faults, evidence.faults, strict=True):
        if not state.fired and not evidence.aborted:
            cause = "nothing that it matches crossed that edge" if fault.edges else "the service was not running"
            cause = getattr(fault.fault, "why_unfired", cause)
            cause = state.why_idle or f"{cause} while it was in force"
            if fault.match and fault.match.operation and any(callee == AWS for _, callee in fault.edges):
                cause += "; of AWS's REST services, match.operation knows only the common operations"
            cause = "the workload ended before it was due" if state.started is None else cause
            yield f"the fault {fault.kind} on {fault.target} never fired: {cause}"


def _lateness(
    plan: TrialPlan, window: Samples, wider: Samples, results: tuple[ExpectationResult, ...]
) -> Iterator[str]:
    late = sum(lateness > LATE_SECONDS for lateness in window.lateness) / max(len(window), 1)
    if late > TOLERATED_LATE_SHARE:
        yield f"{CANNOT_KEEP_UP}: {show_share(late)} of the requests were sent over {show_duration(LATE_SECONDS)} late"
    for expectation, result in zip(plan.experiment.expect, results, strict=True):
        if result.verdict != "refuted" or expectation.name not in PERCENTILES:
            continue
        rate = plan.experiment.workload.rate
        if _judge_latency(expectation, window.if_sent_on_time(), wider.if_sent_on_time(), rate).verdict == "held":
            yield f"{CANNOT_KEEP_UP}: `{expectation}` is broken only by how late this machine sent the requests"

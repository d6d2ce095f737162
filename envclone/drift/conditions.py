"""How slow and how flaky each traced edge is by itself, without what the edges beneath it pass up."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from envclone.drift.names import Names
from envclone.drift.production import Call
from envclone.drift.tally import Tally
from envclone.faults.slowness import seconds_at
from envclone.graph.edge_profiles import Ends, Profile, Wiring
from envclone.graph.plan import AWS, WORKLOAD, edge_name
from envclone.model.fidelity import EdgeConditions, share_of
from envclone.model.units import show_duration, show_share

FEWEST_CALLS = 20
COMPARED_QUANTILES = ("p50", "p95")
# Within these, two latencies or error rates count as the same.
SLACK_SECONDS, SLACK_RATIO, SLACK_SHARE, SLACK_DEVIATIONS = 0.005, 0.25, 0.001, 3


@dataclass
class Measured:
    seconds: list[float] = field(default_factory=list)
    """In rising order."""
    failures: int = 0
    is_plain: bool = False

    @property
    def errors(self) -> float:
        return self.failures / len(self.seconds)

    def at(self, quantile: str) -> float:
        return self.seconds[max(0, math.ceil(share_of(quantile) * len(self.seconds)) - 1)]


def measure(
    calls: Sequence[Call], names: Names, wiring: Wiring, tally: Tally
) -> tuple[set[Ends], dict[Ends, Measured]]:
    """Every edge that was called, and the conditions of those that a clone has and that were called often enough."""

    @cache
    def ends_of(caller: str | None, callee: str) -> Ends:
        is_aws = callee == AWS or callee.endswith(".amazonaws.com")
        far = names.service(callee) or (AWS if is_aws else callee)
        return WORKLOAD if caller is None else names.service(caller) or caller, far

    def spelled(ends: Ends) -> Ends:
        return ends[0] if ends[0] == WORKLOAD else edge_name(ends[0]), ends[1] if ends[1] == AWS else edge_name(ends[1])

    by_edge: dict[Ends, list[Call]] = {}
    for call in calls:
        by_edge.setdefault(ends_of(call.caller, call.callee), []).append(call)
    usable = set()
    for ends, own in sorted(by_edge.items()):
        if wiring.of(spelled(ends)) and len(own) >= FEWEST_CALLS:
            usable.add(ends)
            continue
        why = f"it has fewer than {FEWEST_CALLS} calls" if wiring.of(spelled(ends)) else "a clone has no such edge"
        for aspect in ("latency", "errors"):
            tally.skip(aspect, " -> ".join(ends), why)
    plain = {e for e in usable if wiring.is_plain(spelled(e)) or all(call.is_plain for call in by_edge[e])}
    measured = {}
    for ends in sorted(usable):
        found = measured[spelled(ends)] = Measured(is_plain=ends in plain)
        for call in by_edge[ends]:
            # What a clone will not reproduce beneath this call stays in it.
            beneath = [(each, edge) for each in call.beneath if (edge := ends_of(each.caller, each.callee)) in usable]
            waited = _covered((each for each, _ in beneath), *call.served)
            found.seconds.append(max(0, call.end - call.start - waited) / 1e9)
            found.failures += call.failed and not any(each.failed and edge not in plain for each, edge in beneath)
        found.seconds.sort()
    return {ends for ends in by_edge if ends[0] != ends[1]}, measured


def _covered(calls: Iterable[Call], start: int, end: int) -> int:
    """Calls in parallel count once, and not after the reply."""
    total = 0
    for call in sorted(calls, key=lambda call: call.start):
        if (until := min(call.end, end)) > (since := max(call.start, start)):
            total, start = total + until - since, until
    return total


def compare_conditions(measured: Mapping[Ends, Measured], profile: Profile | None, tally: Tally) -> None:
    for ends, real in measured.items():
        subject, given = " -> ".join(ends), (profile and profile.edges.get(ends)) or EdgeConditions()
        pairs = {
            q: (seconds_at(given.latency, share_of(q)) if given.latency else 0.0, real.at(q))
            for q in COMPARED_QUANTILES
        }
        if all(abs(ours - theirs) <= max(SLACK_SECONDS, SLACK_RATIO * theirs) for ours, theirs in pairs.values()):
            tally.agree("latency")
        else:
            ours, theirs = (
                ", ".join(f"{q} {show_duration(pair[side])}" for q, pair in pairs.items()) for side in (0, 1)
            )
            tally.differ("latency", subject, ours if given.latency else "none added", theirs)
        calls = len(real.seconds)
        noise = SLACK_DEVIATIONS * math.sqrt(given.errors * (1 - given.errors) / calls)
        if abs(real.errors - given.errors) <= max(SLACK_SHARE, noise):
            tally.agree("errors")
        elif real.is_plain:
            tally.skip(
                "errors", subject, f"{show_share(real.errors)} fail, but the hub cannot fail single calls on plain TCP"
            )
        else:
            ours = show_share(given.errors) if given.errors else "none added"
            tally.differ("errors", subject, ours, f"{show_share(real.errors)} of {calls} calls")

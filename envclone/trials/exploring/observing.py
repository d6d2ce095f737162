"""A trial as the search sees it: the edges in use, and what broke."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from envclone.graph.plan import AWS, NOT_HTTP, WORKLOAD, Edge, edge_name, service_of
from envclone.graph.system import System
from envclone.graph.targets import plan_fault
from envclone.graph.wires import all_wires
from envclone.model.enver import plain_name
from envclone.model.fault import parse_fault
from envclone.trials.evidence import Evidence
from envclone.trials.exploring.space import SECONDS, SERVICE, Doses, Faults, Outcome, Site
from envclone.trials.length import workload_seconds
from envclone.trials.measures import PERCENTILES
from envclone.trials.planning import TrialPlan
from envclone.trials.result import TrialResult

ABORTED = "abort_when"
USUAL_DELAY = 5.0
"""Longer than most timeouts between services."""


def with_faults(plan: TrialPlan, faults: Faults) -> TrialPlan:
    """In place of its own. Raises ValueError if one has nothing to act on."""
    specs = tuple(parse_fault(fault.written()) for fault in faults)
    planned = [plan_fault(spec, plan.constellation) for spec in specs]
    experiment = plan.experiment.model_copy(update={"faults": specs})
    return replace(plan, experiment=experiment, faults=planned, is_of_search=True)


def outcome_of(result: TrialResult, evidence: Evidence | None, system: System) -> Outcome:
    aborted = bool(evidence and evidence.aborted) and result.verdict == "refuted"
    broken = {each.expectation: each.reason for each in result.expectations if each.verdict == "refuted"}
    broken = broken or ({ABORTED: result.reason} if aborted else {})
    edges = {site.target: site for site in _edges_in_use(evidence, system)} if evidence else {}
    missed = result.verdict == "invalid" and bool(evidence and evidence.faults and not evidence.invalid)
    missed = missed and any(fault.fired == 0 for fault in result.faults)
    broken = broken if result.verdict == "refuted" else {}
    return Outcome(result.verdict, result.reason, broken, edges, missed, aborted, result.seed)


def _edges_in_use(evidence: Evidence, system: System) -> Iterator[Site]:
    """But not the workload's own, where a fault would test the load and not the system."""
    wires = _declared_wires(system)
    for edge, total in evidence.calls_at_end.items():
        site = _site(edge, wires, system)
        during = total - evidence.calls_at_start.get(edge, 0)
        caller = system.contracts.get(service_of(edge[0]))
        # The hub may count only connections, and a pool opens those before the workload.
        may_be_open = site.protocol not in ("http", "aws") and not (caller and caller.is_job)
        if edge[0] not in (WORKLOAD, AWS) and (total if may_be_open else during):
            # Requests would have been counted, so trying faults on them would only waste trials.
            is_plain = site.protocol == "auto" and not during
            yield replace(site, calls=during, protocol="tcp" if is_plain else site.protocol)


def _declared_wires(system: System) -> dict[Edge, str]:
    return {(wire.caller, wire.callee): wire.protocol for wire in all_wires(system) if not wire.is_open}


def _site(edge: Edge, wires: Mapping[Edge, str], system: System) -> Site:
    """It names the product only where the caller has a choice of them."""
    caller, callee = edge
    owner, _, key = callee.rpartition(".")
    contract = system.contracts.get(service_of(owner))
    declared = contract.protocol_of(key) if contract and key in contract.provides else None
    protocol = wires.get(edge) or declared or "auto"
    product = contract.provides.get(key) if contract else None
    if protocol == "auto" and str(product.port if product else key) in map(str, NOT_HTTP):
        protocol = "tcp"  # Compose names no protocols, and to find one out costs a trial.
    choices = {other for user, other in wires if user == caller and other.rpartition(".")[0] == owner}
    is_only = contract and protocol != "aws" and choices <= {callee} and contract.ports.keys() == {key}
    ends = frozenset(plain_name(service_of(name)) for name in (caller, owner) if name)
    is_real = bool(contract and contract.external and contract.external.mode != "replay")
    return Site(f"{caller} -> {owner if is_only else callee}", protocol, ends, is_third_party=is_real)


def sites_of(clean: Outcome, system: System) -> list[Site]:
    edges = sorted(clean.edges.values(), key=lambda site: (site.protocol == "aws", site.target))
    services = []
    for name, contract in sorted(system.contracts.items()):
        if (run := contract.run) and not run.job and run.replicas:
            targets = [f"{edge_name(name)}/1"] * (run.replicas > 1) + [edge_name(name)]
            services += [Site(target, SERVICE, frozenset([plain_name(name)])) for target in targets]
    return [*edges, *services]


def idle_edges(used: Mapping[str, Site], system: System) -> Iterator[Site]:
    """Those that contracts declare, and that no call crossed."""
    wires = _declared_wires(system)
    for link in system.links:
        edge = edge_name(link.consumer), f"{edge_name(link.producer)}.{link.product}"
        if edge in wires and (site := _site(edge, wires, system)).target not in used:
            yield site


def doses_for(plan: TrialPlan, clean: Evidence) -> Doses:
    workload = plan.experiment.workload
    limits = [float(each.limit) for each in plan.experiment.expect if each.name in PERCENTILES]
    least = min(max([min(USUAL_DELAY, workload.time_limit / 2), *limits]), workload.time_limit)
    delay = next((seconds for seconds in SECONDS if seconds >= least), SECONDS[-1])
    length, longest = plan.count / workload.rate, None
    if workload.command:
        length = round((clean.ended or 0) - (clean.began or 0), 1)
        # A command may wait for its every call in turn, or for ever.
        longest = round(2 * (length + delay))
    allowed = plan.constellation.definition.settings.policy.limits.duration
    if allowed and allowed < (longest or workload_seconds(plan) + delay):
        return Doses(length, delay, allowed)
    return Doses(length, delay, longest)


def probed_expectations(plan: TrialPlan) -> set[str]:
    return {each.text for each in plan.experiment.expect if each.name in plan.experiment.probes}

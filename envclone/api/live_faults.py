"""Faults on a clone that is up, for `envclone fault` and for `Clone.fault`."""

import random
from collections.abc import Mapping, Sequence
from functools import partial

from pydantic import ValidationError

from envclone.api.consent import Consent
from envclone.api.gates import admitted_fault
from envclone.clones.constellations import unpack
from envclone.clones.fault_state import OVER, FaultEntry
from envclone.clones.live import LiveClone
from envclone.clones.outside_faults import refuse_trials_clone
from envclone.graph.plan import NOT_HTTP, Edge, FaultPlan, service_of
from envclone.graph.system import System
from envclone.graph.targets import plan_fault
from envclone.ledger.halts import refuse_if_held
from envclone.load.assignments import read_assignments
from envclone.load.validation import problems_of
from envclone.model.errors import CloneError, InputError, Problem
from envclone.model.fault import parse_fault


def plan_live_fault(constellation: System, kind: str, target: str, settings: Mapping[str, object]) -> FaultPlan:
    if given := next((key for key in ("kind", "target") if key in settings), None):
        raise InputError(f"the {given} is an argument of its own, and cannot also be a setting")
    try:
        return plan_fault(parse_fault({"kind": kind, "target": target, **settings}), constellation)
    except ValidationError as error:
        raise InputError(*problems_of(error, None)) from None
    except ValueError as error:
        raise InputError(str(error)) from None


def plan_from_words(live: LiveClone, kind: str, target: str, words: Sequence[str]) -> tuple[System, FaultPlan]:
    """Against what the clone runs, whatever has become of the project's files."""
    refuse_trials_clone(live)
    constellation = unpack(live.packed_constellation(), live.record.name)
    return constellation, plan_live_fault(constellation, kind, target, read_assignments(words))


def protocol_doubts(plan: FaultPlan, constellation: System, calls: Mapping[Edge, int]) -> list[Problem]:
    """For a fault on requests whose edges, as far as they have been used, lead only to ports like Redis's."""
    if not (plan.match or getattr(plan.fault, "needs_http", False)):
        return []
    used = [edge for edge, count in calls.items() if count and _is_among(edge, plan.edges)]
    callees = sorted({callee for _, callee in used or plan.edges if not callee.endswith(".*")})
    if not callees or not all(_is_known_not_http(callee, constellation) for callee in callees):
        return []
    message = (
        f"this fault acts on HTTP requests and may never fire: {', '.join(callees)} is on the port of another protocol"
    )
    return [Problem("weak-fault", f"{message}; reset, refuse and latency, with no `match`, act on any connection")]


def _is_among(edge: Edge, edges: frozenset[Edge]) -> bool:
    return edge in edges or (edge[0], f"{edge[1].rpartition('.')[0]}.*") in edges


def _is_known_not_http(callee: str, constellation: System) -> bool:
    owner, _, key = callee.rpartition(".")
    contract = constellation.contracts.get(service_of(owner))
    if contract and key in contract.provides:
        return contract.protocol_of(key) == "auto" and contract.provides[key].port in NOT_HTTP
    return key in map(str, NOT_HTTP)


def in_force(live: LiveClone) -> list[FaultPlan]:
    return [entry.plan for entry in live.faults() if entry.state.phase not in OVER]


def add_fault(
    live: LiveClone, constellation: System, plan: FaultPlan, seed: int | None, consent: Consent
) -> FaultEntry:
    """Returns once it is in force, or is waiting for its `after`. One that fails is undone, and raises CloneError."""
    refuse_if_held(live.home)  # The keeper looks again. This is before anyone is asked or told.
    with admitted_fault(live, constellation, plan, partial(in_force, live), consent) as admitted:
        ids, _ = live.add_faults([admitted], random.getrandbits(31) if seed is None else seed)
    (entry,) = live.faults(ids)
    if entry.failure or entry.state.phase == "lifting":
        (entry,) = live.lift_faults(ids)
    if entry.failure:
        raise CloneError(entry.failure)
    return entry

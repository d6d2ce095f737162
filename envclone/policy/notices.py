"""What the owners of services are told before something is broken."""

from dataclasses import asdict, dataclass
from typing import Any

from envclone.graph.colours import faulted
from envclone.graph.plan import service_of
from envclone.model.enver import plain_name
from envclone.model.units import show_duration
from envclone.policy.attempt import Attempt


@dataclass(frozen=True)
class Affected:
    name: str
    owner: str | None
    faulted: bool


def notice_of(attempt: Attempt, user: str, approver: str | None) -> dict[str, Any]:
    services = affected_services(attempt)
    owners = sorted({service.owner for service in services if service.owner})
    return {
        "text": _text(attempt, user, owners),
        "event": "fault" if attempt.clone else "trial",
        "project": attempt.constellation.definition.name,
        "experiment": None if attempt.clone else attempt.name,
        "hypothesis": attempt.hypothesis,
        "clone": attempt.clone,
        "severity": attempt.severity,
        "faults": [{"kind": f.kind, "target": f.target, "seconds": attempt.span_of(f)} for f in attempt.faults],
        "services": [asdict(service) for service in services],
        "owners": owners,
        "user": user,
        "approver": approver,
    }


def fault_phrases(attempt: Attempt) -> list[str]:
    return [f"{f.kind} on {f.target} for up to {show_duration(attempt.span_of(f))}" for f in attempt.faults]


def affected_services(attempt: Attempt) -> list[Affected]:
    """Those that it breaks, and those of the clone that depend on them, however indirectly."""
    import networkx as nx

    system, broken = attempt.constellation, faulted(attempt.faults)
    # A Compose file need not state the edge that a fault names.
    callers = {service_of(caller) for f in attempt.faults if not f.target.startswith("any ") for caller, _ in f.edges}
    starts = {name for name in system.contracts if plain_name(name) in broken or name in callers}
    names = starts.union(*(nx.ancestors(system.graph, name) for name in starts)) & system.contracts.keys()
    return [Affected(name, system.contracts[name].owner, plain_name(name) in broken) for name in sorted(names)]


def _text(attempt: Attempt, user: str, owners: list[str]) -> str:
    project, colour = attempt.constellation.definition.name, f"{attempt.severity} " if attempt.severity else ""
    what = (
        f"add a {colour}fault to the clone {attempt.clone}"
        if attempt.clone
        else f"run the {colour}experiment {attempt.name}"
    )
    text = f"{user} is about to {what} of {project}: {'; '.join(fault_phrases(attempt)) or 'no faults'}."
    return f"{text} Owners: {', '.join(owners)}." if owners else text

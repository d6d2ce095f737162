"""Which faults are worth trying together, once each has been survived alone."""

from collections.abc import Iterator, Mapping
from itertools import combinations

from envclone.trials.exploring.space import SERVICE, Fault, Faults, Outcome, Site, without_each

MOST_FAULTS = 3


def stands_for_others(fault: Fault, site: Site) -> bool:
    """An edge is down, slow or in doubt, and a service is down. The other kinds mostly repeat these."""
    return fault.kind in ("error", "latency", "lose-reply", "kill") or (
        fault.kind == "refuse" and site.protocol != "http"
    )


def together(size: int, outcomes: Mapping[Faults, Outcome], sites: Mapping[str, Site]) -> Iterator[Faults]:
    """Likeliest first: the same kind on sites that share a service, as a primary and its spare do."""
    survived = [
        faults[0]
        for faults, outcome in outcomes.items()
        if len(faults) == 1 and outcome.is_unbroken and stands_for_others(faults[0], sites[faults[0].target])
    ]
    alike = [[fault for fault in survived if fault.kind == kind] for kind in dict.fromkeys(f.kind for f in survived)]
    for group_is_alike, groups in ((True, alike), (False, [survived] if size == 2 else [])):
        for near in (True, False):
            for faults in (each for group in groups for each in combinations(group, size)):
                is_alike = len({fault.kind for fault in faults}) == 1
                is_near = bool(frozenset.intersection(*(sites[fault.target].services for fault in faults)))
                if (is_alike, is_near) == (group_is_alike, near) and _can_matter(faults, outcomes, sites):
                    yield faults


def _can_matter(faults: Faults, outcomes: Mapping[Faults, Outcome], sites: Mapping[str, Site]) -> bool:
    """Not if fewer of them already break it, or leave another of them with no call to act on."""
    if len({fault.target for fault in faults}) < len(faults):
        return False
    services = [sites[fault.target].services for fault in faults if sites[fault.target].protocol == SERVICE]
    if len(set(services)) < len(services):
        return False  # A service, and one of its own replicas.
    for fault, others in zip(faults, without_each(faults), strict=True):
        outcome = outcomes.get(others)
        if outcome is None or not outcome.is_unbroken:
            return False
        if sites[fault.target].protocol != SERVICE and fault.target not in outcome.edges:
            return False
    return True

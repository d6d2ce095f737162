"""Whom a change to contracts and schemas reaches."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from envclone.graph.proof import Finding
from envclone.graph.schemas import Named, Schemas
from envclone.model.enver import plain_name

Effect = Literal["broken", "changed", "direct", "indirect"]


@dataclass(frozen=True)
class Affected:
    service: str
    owner: str | None
    effect: Effect
    through: tuple[str, ...] = ()
    """The services by which the change reaches it."""


def blast_radius(new: Schemas, old: Schemas, findings: Iterable[Finding]) -> tuple[Affected, ...]:
    """Worst first. A service that several effects apply to has the worst."""
    before, after = _stated(old), _stated(new)
    changes = [key for key in before.keys() | after.keys() if before.get(key) != after.get(key)]
    through: dict[Effect, defaultdict[str, set[str]]] = {effect: defaultdict(set) for effect in get_args(Effect)}
    causes: defaultdict[str, set[str]] = defaultdict(set)
    for service, role, subject in changes:
        through["changed"].setdefault(service, set())
        if role != "expects":
            causes[subject].add(service)
        if role == "sends" and (receiver := subject.rpartition(".")[0]) != service:
            through["direct"][receiver].add(service)
    users: defaultdict[str, set[str]] = defaultdict(set)
    for version in (old.system, new.system):
        for link in version.links:
            users[link.producer].add(link.consumer)
            for cause in (causes[link.callee] | causes[link.producer]) - {link.consumer}:
                through["direct"][link.consumer].add(cause)
    for found in findings:
        ends = {_service(name, new, old) for name in (found.edge.consumer, found.edge.producer)}
        callee = f"{_service(found.edge.producer, new, old)}.{found.edge.product}"
        for victim in found.victims:
            through["broken"][victim] |= (ends | causes[callee]) - {victim}
    reached = list({*through["direct"], *through["broken"]})
    seen = set(reached)
    for service in reached:
        for user in users[service] - {service}:
            through["indirect"][user].add(service)
            if user not in seen:
                seen.add(user)
                reached.append(user)
    contracts = {**old.system.contracts, **new.system.contracts}
    affected: dict[str, Affected] = {}
    for effect, services in through.items():
        for name in sorted(services):
            affected.setdefault(name, Affected(name, contracts[name].owner, effect, tuple(sorted(services[name]))))
    return tuple(affected.values())


def _service(enver: str, new: Schemas, old: Schemas) -> str:
    """Without the ref of the earlier commit. A pinned version keeps its own."""
    return enver if enver in new.system.contracts or enver in old.system.contracts else plain_name(enver)


def _stated(schemas: Schemas) -> dict[tuple[str, str, str], object]:
    """All that contracts state, by who states it, in which role, and of which service or product."""

    def content(named: Named | None) -> object:
        return named and schemas.fingerprint(named)

    stated: dict[tuple[str, str, str], object] = {}
    for name, contract in schemas.system.contracts.items():
        stated[name, "runs", name] = [
            part and part.model_dump() for part in (contract.source, contract.run, contract.stack)
        ]
        for key, product in contract.provides.items():
            settings = product.model_dump(exclude={"schema_file"})
            stated[name, "provides", f"{name}.{key}"] = settings, content(schemas.provided(name, key))
    for link in schemas.system.links:
        stated[link.consumer, "expects", f"{link.callee} {link.queue}"] = link.env, content(schemas.expected(link))
        if link.sends:
            stated[link.consumer, "sends", link.callee] = content(schemas.sent(link))
    return stated

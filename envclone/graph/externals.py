"""What a third party adds to a system: the plan of its gateway, and what keeps it from being intercepted."""

from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urlsplit

from envclone.graph.containers import attachments_of
from envclone.graph.external_plan import ExternalPlan, Origin
from envclone.graph.plan import ServicePlan
from envclone.graph.system import System
from envclone.model.container import Container
from envclone.model.contract import Contract
from envclone.model.errors import Problem

PROXY_VARIABLES = ("https_proxy", "no_proxy")


def plan_external(contract: Contract, system: System) -> ExternalPlan | None:
    if (external := contract.external) is None:
        return None
    return ExternalPlan(
        Origin.of(external.url),
        urlsplit(external.url).path,
        system.definition.project / external.record if external.record else None,
        None if external.replay is None else system.definition.root_of(contract.service) / external.replay,
        external.record or external.replay or "",
        external.intercept,
    )


def as_external(service: ServicePlan, system: System) -> ServicePlan:
    """To the keeper, a third party is a process on the host: its gateway."""
    contract = system.contracts[service.name]
    if (external := plan_external(contract, system)) is None:
        return service
    location = contract.origin.at("external")
    container = None if system.runtime == "process" else Container(location, networks=attachments_of(contract, system))
    return replace(service, location=location, command=(), container=container, external=external)


def external_problems(system: System) -> Iterator[Problem]:
    """Of one constellation, since a project may have two contracts for a host and skip one."""
    plans = {name: plan for name, c in system.contracts.items() if (plan := plan_external(c, system))}
    for name, plan in plans.items():
        at, others = system.contracts[name].origin.at, {n: other for n, other in plans.items() if n != name}
        if system.contracts[name].compose:
            message = f"{name!r} is a Compose service, so it cannot also be external; rename one of them"
            yield Problem("invalid-value", message, at("external"))
        if rival := next((n for n, p in others.items() if plan.record and plan.record in (p.record, p.replay)), None):
            message = f"record: {rival!r} also uses {plan.shown_file}; give each a file of its own"
            yield Problem("invalid-value", message, at("external", "record"))
        twins = [n for n, other in others.items() if other.intercept and other.origin.host == plan.origin.host]
        for reason in _hindrances(name, plan.origin.host, twins, system) if plan.intercept else ():
            message = f"{plan.origin.host} cannot be intercepted: {reason}"
            yield Problem("no-intercept", message, at("external", "intercept"))


def _hindrances(name: str, host: str, twins: list[str], system: System) -> Iterator[str]:
    """Each would let a client reach the real host past the hub, and so past every fault."""
    if twins:
        yield f"{twins[0]!r} intercepts it too; keep one"
    if host in system.contracts.keys() - {name}:
        yield "a service of the clone has that name"
    if len(system.contracts[name].ports) > 1:
        yield f"{name!r} has several ports, and a call to that host could be to any of them; keep one"
    for user in sorted({link.consumer for link in system.links if link.producer == name}):
        consumer, remedy = system.contracts[user], f"give it ${{{name}.{next(iter(system.contracts[name].ports))}.url}}"
        compose, is_contained = consumer.compose, system.in_container(user)
        settings = [*(consumer.run.env if consumer.run else ()), *(compose.environment if compose else ())]
        if consumer.stack:
            yield f"{user!r} is a stack, whose providers are given no proxy; {remedy}"
        elif not is_contained and (own := next((key for key in settings if key.lower() in PROXY_VARIABLES), None)):
            yield f"{user!r} is a process that sets {own}, which interception needs for itself; drop that, or {remedy}"
        elif is_contained and host == "localhost":
            yield f"in the container of {user!r}, localhost is that container; {remedy}"
        elif is_contained and compose and compose.is_apart:
            yield f"{user!r} is on none of the clone's networks"
    for user, other in system.contracts.items():
        if other.compose and system.in_container(user) and host in (n.lower() for n, _ in other.compose.extra_hosts):
            yield f"{user!r} has it under extra_hosts, so it never asks the hub for that name"

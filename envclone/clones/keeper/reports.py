"""What a keeper tells of its clone."""

from typing import Any

from envclone.clones.keeper.fleet import Fleet
from envclone.clones.redaction import Redactor
from envclone.model.errors import Problem
from envclone.policy.refusals import refused_names


async def refused(fleet: Fleet) -> list[tuple[str, str, int | None]]:
    is_there = fleet.hub_is_open.is_set() and not fleet.hub_ending.done()
    redact = Redactor(fleet.secrets())
    return [(caller, redact(name), port) for caller, name, port in await fleet.hub.refused()] if is_there else []


async def notices(fleet: Fleet) -> list[Problem]:
    """What has happened so far that is worth a warning."""
    containers, stacks, redact = fleet.containers, fleet.processes.stacks, Redactor(fleet.secrets())
    remarks = list(containers.remarks(fleet.up_since) if containers else ())
    remarks += dict.fromkeys((name, text) for (name, _), each in fleet.replicas.items() for text in each.remarks)
    hosts = containers.unreachable() if containers and fleet.hub_is_open.is_set() else {}
    return [
        *(Problem("unsteady-service", redact(f"{n} {text}"), fleet.services[n].location) for n, text in remarks),
        *(Problem("unreachable-host", redact(f"could not reach {host}: {why}")) for host, why in hosts.items()),
        *(stacks.notices if stacks else ()),
        *fleet.externals.notices(),
        *refused_names(await refused(fleet), fleet.plan.allow, fleet.plan.never),
    ]


def summary(fleet: Fleet) -> dict[str, Any]:
    """What anyone may see of each service."""
    return {
        service.name: {
            **fleet.commits[service.name],
            "image": fleet.containers.image_ids.get(service.name) if fleet.containers else None,
            "endpoints": fleet.wiring.endpoints(service),
        }
        for service in fleet.plan.services
    }


def replicas(fleet: Fleet) -> dict[str, int]:
    """Of all that has a log. It is known before anything has started."""
    running = [service for service in fleet.plan.services if service.runs and service.replicas]
    running += [fleet.cloud.service] if fleet.plan.has_cloud else []
    return {service.name: service.replicas for service in running}


def details(fleet: Fleet) -> dict[str, Any]:
    """What commands need in order to work with the clone. It holds secrets, so it is never stored."""
    return {
        "references": fleet.wiring.references(),
        "variables": fleet.wiring.outside_variables(),
        "ports": fleet.wiring.outside_ports(),
        "secrets": fleet.secrets(),
        "replicas": replicas(fleet),
        "contexts": fleet.processes.contexts() | (fleet.containers.contexts() if fleet.containers else {}),
    }

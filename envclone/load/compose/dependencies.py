"""What services say of each other."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from envclone.load.compose.findings import Findings
from envclone.load.compose.node import Node
from envclone.model.container import Container, Dependency, named_service
from envclone.model.errors import Location
from envclone.model.suggest import suggest


def dependencies_of(service: Node) -> dict[str, Dependency]:
    found = {
        name: Dependency(node.get("condition"), node.get("required") is not False, node.location)
        for name, node in service.child("depends_on").entries.items()
    }
    for name, location in _implied(service):
        found.setdefault(name, Dependency(location=location))
    return found


def _implied(service: Node) -> Iterator[tuple[str, Location]]:
    for node in (*service.child("links").members, *service.child("volumes_from").members):
        if not node.value.startswith("container:"):
            yield node.value.partition(":")[0], node.location
    for node in map(service.child, ("network_mode", "ipc", "pid", "uts")):
        if (lender := named_service(node.value)) is not None:
            yield lender, node.location


def check_between(
    services: Mapping[str, Container], inactive: Mapping[str, tuple[str, ...]], findings: Findings
) -> None:
    owners: dict[str, str] = {}
    for name, container in services.items():
        for other, dependency in container.depends_on.items():
            if other in inactive and dependency.required:
                message = (
                    f"{name!r} depends on {other!r}, whose profile is not active; "
                    f"activate one of: {', '.join(inactive[other])}, or write `required: false`"
                )
                findings.refuse("inactive-service", message, dependency.location)
            elif other not in services and other not in inactive:
                message = f"{name!r} depends on {other!r}, which is not a service; {suggest(other, services)}"
                findings.refuse("unknown-service", message, dependency.location)
        for context in container.build.contexts.values() if container.build else ():
            if (base := named_service(context)) is not None:
                built = [other for other in services if services[other].build]
                if base not in built:
                    message = f"{name!r} builds on {base!r}, which is no service with a build; {suggest(base, built)}"
                    findings.refuse("unknown-service", message, container.at("build"))
        if container.container_name and (owner := owners.setdefault(container.container_name, name)) != name:
            message = f"{name!r} has the same container_name as {owner!r}: {container.container_name!r}"
            findings.refuse("conflict", message, container.at("container_name"))
    try:
        TopologicalSorter({name: sorted(services[name].depends_on) for name in sorted(services)}).prepare()
    except CycleError as error:
        loop = error.args[1][::-1]
        location = services[loop[0]].depends_on[loop[1]].location
        findings.refuse("cycle", f"services wait for each other: {' -> '.join(loop)}", location)

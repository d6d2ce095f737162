"""Which AWS emulator a clone has, and whether it needs one."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from envclone.graph.cloud_plan import CloudPlan
from envclone.graph.system import Link, System
from envclone.model.cloud import CloudChoice, parse_cloud
from envclone.model.container import Container
from envclone.model.contract import Contract
from envclone.model.definition import Definition
from envclone.model.errors import InputError, Location, Problem
from envclone.model.suggest import suggest

VARIABLE = "ENVCLONE_CLOUD"
GATEWAY_PORT = 4566
LOCALSTACK_IMAGE = re.compile(r"(.+/)?localstack/localstack(-pro|-full|-light|-enterprise)?([:@].+)?")
HOOK_FOLDERS = ("localstack/ready.d", "localstack/init")
OTHER_STAGES = {"boot.d", "start.d", "shutdown.d"}
INIT_TARGETS = ("/etc/localstack/init", "/docker-entrypoint-initaws.d")


def cloud_service(definition: Definition) -> str | None:
    """The Compose service that is the cloud: the one named, or else the one that looks like LocalStack."""
    choice, skipped = definition.settings.cloud, definition.settings.skip
    services = {n: c.compose for n, c in definition.contracts.items() if c.compose and n not in skipped}
    if choice:
        return choice.which if choice.kind == "service" and choice.which in services else None
    alike = [name for name, container in services.items() if LOCALSTACK_IMAGE.fullmatch(container.image or "")]
    return "localstack" if "localstack" in services else next(iter(alike), None)


def with_cloud_service(definition: Definition) -> tuple[Definition, list[Link], list[Problem]]:
    """The service is given LocalStack's port, and joins each constellation that has a resource."""
    name, settings, compose = cloud_service(definition), definition.settings, definition.compose
    if name is None or compose is None:
        return definition, [], list(_unknown_service(definition))
    contract, warnings = definition.contracts[name], compose.warnings
    container = contract.compose or compose.services[name]
    sockets = [mount for mount in container.mounts if mount.target.endswith("/docker.sock")]
    if sockets and "engine-socket" not in settings.policy.grant.get(name, ()):
        container = replace(container, mounts=tuple(mount for mount in container.mounts if mount not in sockets))
        contract = contract.with_compose(container)
        message = (
            f"{name!r} runs without the engine's socket, so it cannot run Lambdas; "
            f"`policy: {{grant: {{{name}: [engine-socket]}}}}` mounts it"
        )
        warnings = (*warnings, Problem("no-engine-socket", message, sockets[0].location))
    contracts = {**definition.contracts, name: contract.with_ports([GATEWAY_PORT])}
    users = [other for other in contracts.values() if _uses_aws(other) and other.service != name]
    links = [Link(user.service, name, None, user.origin.at("provides"), from_compose=True) for user in users]
    return replace(definition, contracts=contracts, compose=replace(compose, warnings=warnings)), links, []


def plan_cloud(system: System) -> CloudPlan | None:
    """None if the clone needs none. A Compose service wins over the variable, since others call it by its name."""
    definition, settings = system.definition, system.definition.settings
    location, hooks = settings.origin.at("cloud"), _hooks(definition.root)
    if (name := cloud_service(definition)) and system.in_container(name):
        return _of_service(system.contracts[name], hooks, definition.root)
    choice = settings.cloud if settings.cloud and settings.cloud.kind != "service" else CloudChoice("embedded")
    if choice.kind == "embedded" and not hooks and not any(map(_uses_aws, system.contracts.values())):
        return None
    if given := os.environ.get(VARIABLE):
        try:
            choice, location = parse_cloud(given), Location(VARIABLE)
        except ValueError as error:
            raise InputError(Problem("invalid-value", f"{VARIABLE}: {error}")) from None
    return CloudPlan(choice.kind, choice.which, location, hooks=hooks, folder=definition.root)


def cloud_openings(system: System) -> Iterator[str]:
    """How its cloud keeps a clone from being sealed."""
    cloud = system.cloud
    if cloud and cloud.kind == "shared":
        yield f"it shares the LocalStack at {cloud.which}"
    if cloud and cloud.kind == "container":
        yield "its LocalStack is on the engine's open network"
    if cloud and cloud.hooks:
        yield f"the hook {cloud.hooks[0].relative_to(cloud.folder)} runs on the host"


def _uses_aws(contract: Contract) -> bool:
    """Any stack may, and without a cloud its AWS calls would have nowhere safe to go."""
    return bool(contract.stack) or any(product.aws for product in contract.provides.values())


def _of_service(contract: Contract, hooks: tuple[Path, ...], root: Path) -> CloudPlan:
    assert contract.compose
    container, name = contract.compose, contract.service
    regions = filter(None, map(container.environment.get, ("AWS_DEFAULT_REGION", "DEFAULT_REGION", "AWS_REGION")))
    return CloudPlan(
        "service",
        name,
        container.location,
        product=f"{name}.{contract.main_name(str(GATEWAY_PORT))}",
        region=next(regions, CloudPlan.region),
        hooks=tuple(hook for hook in hooks if not _runs_itself(container, hook)),
        folder=root,
    )


def _runs_itself(container: Container, hook: Path) -> bool:
    sources = (mount.source for mount in container.mounts if mount.target.startswith(INIT_TARGETS))
    return any(hook.resolve().is_relative_to(Path(source).resolve()) for source in sources if source)


def _hooks(root: Path) -> tuple[Path, ...]:
    """In LocalStack's order: a folder's files by name, and then its folders by name."""
    hooks = []
    for top in HOOK_FOLDERS:
        for folder, below, names in os.walk(root / top):
            below[:] = sorted(set(below) - OTHER_STAGES)
            hooks += [Path(folder, name) for name in sorted(names) if name.endswith((".sh", ".py"))]
    return tuple(hooks)


def _unknown_service(definition: Definition) -> Iterator[Problem]:
    settings, compose = definition.settings, definition.compose
    if settings.cloud and settings.cloud.kind == "service" and definition.contracts:
        name = settings.cloud.which
        reason = f"is not a Compose service; {suggest(name, compose.services if compose else ())}"
        if name in settings.skip:
            reason = "is listed under `skip`"
        elif compose and name in compose.inactive:
            reason = f"is in a profile that is off; add `profiles: [{compose.inactive[name][0]}]`"
        yield Problem("unknown-service", f"cloud: {name!r} {reason}", settings.origin.at("cloud", "service"))

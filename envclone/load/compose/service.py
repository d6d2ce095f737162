"""One service of the merged model, as a Container."""

import os
from collections.abc import Mapping

from envclone.load.compose.build import build_of
from envclone.load.compose.dependencies import dependencies_of
from envclone.load.compose.dotenv import read_variables
from envclone.load.compose.findings import Findings
from envclone.load.compose.ignored import OF_NETWORK, OF_SERVICE, report_ignored
from envclone.load.compose.mounts import mounts_of
from envclone.load.compose.node import Node
from envclone.load.compose.options import IN_DEPLOY, RESERVED_DEVICES, options_of, replicas_of, restart_of
from envclone.load.compose.payloads import payloads_of
from envclone.load.compose.ports import ports_of
from envclone.load.compose.resources import Resources
from envclone.model.container import DEFAULT_NETWORK, Attachment, Container, HealthCheck, Hook
from envclone.model.errors import Location

Places = dict[tuple[str, ...], Location]


def container_of(name: str, service: Node, variables: Mapping[str, str], resources: Resources) -> Container:
    findings = resources.findings
    if not service.replaces and service.get("image") in (None, "") and not _has_other_source(service):
        findings.refuse("no-image", f"{name!r} needs an image or a build", service.location)
    report_ignored(name, service, OF_SERVICE, findings)
    places = _places(service)
    mode = service.get("network_mode") or ""
    shares_network = mode in ("host", "none") or mode.startswith(("service:", "container:"))
    if mode and service.get("networks"):
        findings.refuse("conflict", f"{name!r} has both network_mode and networks; keep one", places["network_mode",])
    restart, most_restarts = restart_of(name, service, findings)
    return Container(
        location=service.location,
        image=service.get("image") or None,
        build=build_of(name, service, variables, resources),
        platform=service.get("platform") or None,
        pull_policy="missing" if service.get("pull_policy") == "if_not_present" else service.get("pull_policy"),
        command=service.get("command"),
        entrypoint=service.get("entrypoint"),
        environment=_environment(service, variables, places, findings),
        ports=ports_of(name, service, findings),
        mounts=mounts_of(name, service, resources),
        volumes_from=tuple(dict.fromkeys(map(_volume_source, service.values("volumes_from")))),
        payloads=(
            *payloads_of(name, service.child("secrets"), "secrets", "/run/secrets", resources),
            *payloads_of(name, service.child("configs"), "configs", "/", resources),
        ),
        networks={} if shares_network else _networks(name, service, places, resources),
        network_mode=mode if shares_network else None,
        container_name=service.get("container_name"),
        links={link.rpartition(":")[2]: link.partition(":")[0] for link in service.values("links")},
        extra_hosts=tuple(dict.fromkeys(service.values("extra_hosts"))),
        depends_on=dependencies_of(service),
        health=_health(service.child("healthcheck")),
        post_start=tuple(_hook(hook, variables) for hook in service.child("post_start").members),
        replicas=replicas_of(name, service, findings),
        restart=restart,
        most_restarts=most_restarts,
        labels=_labels(service, findings),
        options=options_of(name, service, findings),
        places=places,
    )


def _has_other_source(service: Node) -> bool:
    """An image that is null has been reported already."""
    return bool(service.entries.keys() & {"build", "provider"}) or (
        "image" in service.entries and service.get("image") is None
    )


def _places(service: Node) -> Places:
    places: Places = {(key,): node.location for key, node in service.entries.items()}
    for key, path in {**IN_DEPLOY, "gpus": RESERVED_DEVICES}.items():
        if service.get(*path):
            places[key,] = service.child(*path).location
    return places


def _environment(
    service: Node, variables: Mapping[str, str], places: Places, findings: Findings
) -> dict[str, str | None]:
    stated = service.child("environment")
    filled = stated.filled(variables)
    known = {**filled, **variables}
    from_files: dict[str, str] = {}
    for entry in service.child("env_file").members:
        path = entry.get("path")
        if path is None or (entry.get("required") is False and not os.path.exists(findings.lent(path))):  # noqa: PTH110 (never raises)
            continue
        raw = entry.get("format") == "raw"
        for name, value, location in read_variables(path, known, from_files, findings, entry.location, raw=raw):
            from_files[name] = value
            places["environment", name] = location
    places.update({("environment", name): node.location for name, node in stated.entries.items()})
    environment = {**from_files, **dict.fromkeys(stated.entries), **filled}
    for name in (name for name, value in environment.items() if "\0" in name + (value or "")):
        findings.refuse("bad-value", f"the variable {name!r} cannot hold a NUL character", places["environment", name])
    return environment


def _labels(service: Node, findings: Findings) -> dict[str, str]:
    labels: dict[str, str] = {}
    for entry in service.child("label_file").members:
        labels |= {name: value for name, value, _ in read_variables(entry.value, {}, labels, findings, entry.location)}
    return labels | {name: node.value or "" for name, node in service.child("labels").entries.items()}


def _networks(name: str, service: Node, places: Places, resources: Resources) -> dict[str, Attachment]:
    mode = service.child("network_mode")
    if mode.value not in (None, "", "bridge", "default"):
        # Any other mode is the name of a network on the engine.
        places["networks", mode.value] = mode.location
        return {mode.value: Attachment(external=True, full_name=mode.value)}
    attachments: dict[str, Attachment] = {}
    for key, node in (service.child("networks").entries or {DEFAULT_NETWORK: mode}).items():
        if network := resources.look_up("networks", key, name, node.location):
            if not network.external:
                report_ignored(name, network.node, OF_NETWORK, resources.findings, "a network's ")
            aliases = (*attachments.get(network.key, Attachment()).aliases, *node.values("aliases"))
            attachments[network.key] = Attachment(tuple(dict.fromkeys(aliases)), network.external, network.name)
            is_implied = network.external and not service.get("networks")
            places["networks", network.key] = (network.node if is_implied else node).location
    return attachments


def _volume_source(entry: str) -> tuple[str, bool]:
    return entry.removesuffix(":ro").removesuffix(":rw"), entry.endswith(":ro")


def _health(check: Node) -> HealthCheck | None:
    if check.value is None:
        return None
    if check.get("disable"):
        return HealthCheck(test=("NONE",))
    # To the engine, zero means that the image decides.
    stated = {key: check.get(key) or None for key in ("test", "interval", "timeout", "retries", "start_period")}
    return HealthCheck(**stated)


def _hook(hook: Node, variables: Mapping[str, str]) -> Hook:
    return Hook(
        command=hook.get("command") or (),
        user=hook.get("user") or None,
        working_dir=hook.get("working_dir") or None,
        environment=hook.child("environment").filled(variables),
        privileged=bool(hook.get("privileged")),
    )

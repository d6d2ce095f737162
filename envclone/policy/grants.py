"""What a container asks for that would break a clone's seal, and whether the policy grants it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from envclone.graph.system import System
from envclone.model.container import Container, Mount
from envclone.model.enver import plain_name
from envclone.model.errors import Location, Problem, in_file_order
from envclone.model.system_paths import is_special, is_system_path
from envclone.policy.refusals import as_list, as_word

ENGINE_SOCKETS = ("docker.sock", "docker.sock.raw", "docker.raw.sock", "podman.sock", "containerd.sock")
HARMLESS_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
WAYS_OUT = {
    "ALL", "SYS_ADMIN", "SYS_MODULE", "SYS_RAWIO", "SYS_BOOT", "SYS_TIME", "DAC_READ_SEARCH", "MAC_ADMIN",
    "MAC_OVERRIDE", "BPF", "PERFMON",
}  # fmt: skip
NAMESPACES = ("pid", "ipc", "uts", "userns_mode", "cgroup")


@dataclass(frozen=True)
class Demand:
    grant: str
    what: str
    location: Location
    unseals: bool = True
    """False for files that it can only read, or gets a copy of."""


def demands(service: str, system: System) -> list[Demand]:
    container = system.contracts[service].compose
    if container is None or not system.in_container(service):
        return []
    compose = system.definition.compose
    inside = [system.definition.root, *([compose.folder] if compose else [])]
    if enver := system.definition.envers.get(service):
        inside += [enver.root, enver.working, *map(enver.in_working_tree, inside)]
    return [*_of_network(container), *_of_privileges(container), *_of_storage(container, inside)]


def ungranted(system: System) -> list[Problem]:
    """One refusal for each service. The last has the lines of envclone.yaml that would settle them all."""
    grants, refused = dict(system.definition.settings.policy.grant), dict[str, Problem]()
    for name in system.contracts:
        had = system.definition.settings.policy.grant.get(plain_name(name), ())
        if wanted := [demand for demand in demands(name, system) if not _is_granted(demand, had, system)]:
            grants[plain_name(name)] = tuple(dict.fromkeys((*had, *(demand.grant for demand in wanted))))
            what = " and ".join(dict.fromkeys(demand.what for demand in wanted))
            message = f"{name!r} needs {what}, which a clone does not get unasked"
            refused[name] = Problem("not-granted", message, wanted[0].location)
    if not refused:
        return []
    *others, last = in_file_order(refused.values())
    choice = "grant all that or leave those services out" if others else "grant it or leave the service out"
    if system.definition.settings.model_fields_set & {"policy", "skip"}:
        choice += ", in the `policy` or `skip` that it may already have"
    granted = ", ".join(f"{as_word(name)}: {as_list(words)}" for name, words in grants.items())
    lines = [
        f"{last.message}. In envclone.yaml, either {choice}:",
        f"policy: {{grant: {{{granted}}}}}",
        f"skip: {as_list((*system.definition.settings.skip, *_with_dependents(list(refused), system)))}",
    ]
    return [*others, replace(last, message="\n  ".join(lines))]


def _with_dependents(skipped: list[str], system: System) -> list[str]:
    """With the services that cannot do without them."""
    for name in skipped:  # It grows on the way.
        for link in system.links:
            compose = system.contracts[link.consumer].compose
            is_needed = not link.from_compose or (compose and name in compose.hosts)
            if link.producer == name and is_needed and link.consumer not in skipped:
                skipped.append(link.consumer)
    return skipped


def _is_granted(demand: Demand, grants: tuple[str, ...], system: System) -> bool:
    if not demand.grant.startswith("mount:"):
        return demand.grant in grants
    folders = (grant.removeprefix("mount:") for grant in grants if grant.startswith("mount:"))
    wanted = _real(demand.grant.removeprefix("mount:"))
    return any(wanted.is_relative_to(_real(system.definition.project / os.path.expanduser(f))) for f in folders)  # noqa: PTH111


def _of_network(container: Container) -> Iterator[Demand]:
    mode = container.network_mode or ""
    if mode == "host":
        yield Demand("host-network", "the host's network", container.at("network_mode"))
    elif mode.startswith("container:"):
        yield Demand("external", f"the network of {mode}", container.at("network_mode"))
    for name, attachment in container.networks.items():
        if attachment.external:
            what = f"the external network {attachment.full_name or name}"
            yield Demand("external", what, container.at("networks", name))


def _of_privileges(container: Container) -> Iterator[Demand]:
    options = container.options
    if options.get("use_api_socket"):
        yield Demand("engine-socket", "the engine's socket", container.at("use_api_socket"))
    for key in ("privileged", "devices", "device_cgroup_rules"):
        if options.get(key):
            yield Demand("privileged", f"`{key}`", container.at(key))
    if any(hook.privileged for hook in container.post_start):
        yield Demand("privileged", "a privileged hook", container.at("post_start"))
    for name in options.get("cap_add", ()):
        if name.upper().removeprefix("CAP_") in WAYS_OUT:
            yield Demand("privileged", f"the capability {name}", container.at("cap_add"))
    if any(option.endswith("unconfined") and "systempaths" in option for option in options.get("security_opt", ())):
        yield Demand("privileged", "the host's system paths", container.at("security_opt"))
    for key in NAMESPACES:
        if (mode := options.get(key, "")) == "host" or mode.startswith("container:"):
            yield Demand("privileged" if mode == "host" else "external", f"`{key}: {mode}`", container.at(key))


def _of_storage(container: Container, inside: list[Path]) -> Iterator[Demand]:
    for mount in container.mounts:
        location = mount.location or container.at("volumes")
        if mount.external:
            yield Demand("external", f"the external volume {mount.source}", location)
        elif mount.kind == "bind" and mount.source:
            yield from _of_bind(mount, mount.source, location, inside)
    for source, _ in container.volumes_from:
        if source.startswith("container:"):
            yield Demand("external", f"the volumes of {source}", container.at("volumes_from"))
    for payload in container.payloads:
        if payload.file:
            mount = Mount("bind", str(payload.file), payload.target, read_only=True)
            yield from _of_bind(mount, str(payload.file), payload.location or container.location, inside)


def _of_bind(mount: Mount, source: str, location: Location, inside: list[Path]) -> Iterator[Demand]:
    real, is_inside = _real(source), _is_inside(Path(source), inside)
    if str(real) in HARMLESS_DEVICES:
        return
    # A link in the project is judged by where it leads.
    shown = str(real) if any(Path(source).is_relative_to(folder) for folder in inside) else source
    is_system = not is_inside and is_system_path(real)
    sockets = _sockets_in(real) if mount.read_only or is_system else []  # A copy has none.
    is_engine = (
        not {real.name, Path(source).name}.isdisjoint(ENGINE_SOCKETS) or Path(mount.target).name == "docker.sock"
    )
    if is_engine or not set(sockets).isdisjoint(ENGINE_SOCKETS):
        yield Demand("engine-socket", "the engine's socket", location)
    if is_engine:
        return
    if not is_inside:
        unseals = is_special(real) or is_system or bool(sockets)
        yield Demand(f"mount:{shown}", f"{shown}, from outside the project", location, unseals)
    elif is_special(real) or sockets:
        yield Demand(f"mount:{shown}", f"{Path(shown, *sockets[:1])}, which leads to a program on the host", location)


def _sockets_in(folder: Path) -> list[str]:
    """At its top only, since a search of a whole source tree would slow every clone."""
    with suppress(OSError):
        return sorted(path.name for path in folder.iterdir() if not path.is_symlink() and path.is_socket())
    return []


def _is_inside(path: Path, folders: list[Path]) -> bool:
    return any(_real(path).is_relative_to(_real(folder)) for folder in folders)


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))

"""A service as a container, with every shorthand expanded. Plain data, since the keeper reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from envclone.model.errors import Location, Problem

DEFAULT_NETWORK = "default"
HOST_GATEWAY = "host-gateway"
"""In `extra_hosts`, the machine itself."""
Condition = Literal["service_started", "service_healthy", "service_completed_successfully"]


def named_service(value: object) -> str | None:
    """The NAME of `service:NAME`, as `network_mode`, `pid`, `ipc` and a build's contexts write it."""
    return value.removeprefix("service:") if isinstance(value, str) and value.startswith("service:") else None


@dataclass(frozen=True)
class Payload:
    """A secret or a config: a file of the user's, or text."""

    name: str
    target: str
    """An absolute path in the container. For a build, the secret's id."""
    file: Path | None = None
    text: str | None = field(default=None, repr=False)
    is_secret: bool = False
    uid: int | None = None
    gid: int | None = None
    mode: int | None = None
    location: Location | None = None


@dataclass(frozen=True)
class Build:
    context: Path | str
    """An absolute folder, or the URL of a repository."""
    dockerfile: str | None = None
    """From the context."""
    inline: str | None = None
    args: Mapping[str, str] = field(default_factory=dict)
    target: str | None = None
    tags: tuple[str, ...] = ()
    """What the user calls the result, besides `image`. A clone never sets these."""
    labels: Mapping[str, str] = field(default_factory=dict)
    contexts: Mapping[str, Path | str] = field(default_factory=dict)
    """Folders, URLs, docker-image://NAME or service:NAME."""
    secrets: tuple[Payload, ...] = ()
    ssh: tuple[str, ...] = ()
    cache_from: tuple[str, ...] = ()
    extra_hosts: tuple[tuple[str, str], ...] = ()
    network: str | None = None
    shm_size: int | None = None
    no_cache: bool = False
    pull: bool = False


@dataclass(frozen=True)
class Port:
    number: int
    protocol: str = "tcp"
    published: bool = False
    host_port: int | None = None
    """The fixed port that the file asks for. A clone never takes it."""
    app_protocol: str | None = None


@dataclass(frozen=True)
class Mount:
    kind: Literal["bind", "volume", "tmpfs"]
    source: str | None
    """A bind's absolute path, or a volume's key (its real name if external). None for tmpfs and anonymous volumes."""
    target: str
    read_only: bool = False
    external: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    """nocopy, subpath, propagation, selinux, create_host_path, size, mode, and a tmpfs's other `flags`."""
    location: Location | None = None


@dataclass(frozen=True)
class Attachment:
    """A place on one network."""

    aliases: tuple[str, ...] = ()
    external: bool = False
    full_name: str | None = None
    """What Compose would call the network on the engine."""


@dataclass(frozen=True)
class HealthCheck:
    """Times are seconds. What is None is left to the image."""

    test: tuple[str, ...] | None = None
    """Starts with CMD, CMD-SHELL or NONE."""
    interval: float | None = None
    timeout: float | None = None
    retries: int | None = None
    start_period: float | None = None


@dataclass(frozen=True)
class Dependency:
    condition: Condition = "service_started"
    required: bool = True
    location: Location | None = None


@dataclass(frozen=True)
class Hook:
    command: tuple[str, ...]
    user: str | None = None
    working_dir: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    privileged: bool = False


@dataclass(frozen=True)
class Container:
    location: Location
    image: str | None = None
    build: Build | None = None
    platform: str | None = None
    pull_policy: str | None = None
    command: tuple[str, ...] | None = None
    entrypoint: tuple[str, ...] | None = None
    launcher: tuple[str, ...] = ()
    """Runs in place of the entry point and the command, and gets both as its arguments."""
    environment: Mapping[str, str | None] = field(default_factory=dict, repr=False)
    """With `env_file` folded in. None is a variable that is named and not set."""
    ports: tuple[Port, ...] = ()
    """From `ports` and `expose`, with ranges expanded."""
    mounts: tuple[Mount, ...] = ()
    """With `tmpfs` folded in."""
    volumes_from: tuple[tuple[str, bool], ...] = ()
    """A service, or container:NAME, and whether it is read-only."""
    payloads: tuple[Payload, ...] = ()
    networks: Mapping[str, Attachment] = field(default_factory=lambda: {DEFAULT_NETWORK: Attachment()})
    """Empty when there is a `network_mode`."""
    network_mode: str | None = None
    """host, none, service:NAME or container:NAME."""
    container_name: str | None = None
    links: Mapping[str, str] = field(default_factory=dict)
    """Names that only this service knows, each with the service that it means."""
    extra_hosts: tuple[tuple[str, str], ...] = ()
    depends_on: Mapping[str, Dependency] = field(default_factory=dict)
    """As Compose resolves it, with what `links`, `volumes_from` and service:NAME imply."""
    health: HealthCheck | None = None
    post_start: tuple[Hook, ...] = ()
    replicas: int = 1
    """May be 0."""
    restart: Literal["no", "always", "on-failure"] = "no"
    most_restarts: int | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    """The keys that go to the engine as they are, by their Compose names, with `deploy.resources` folded in.

    Text: user, working_dir, hostname, domainname, stop_signal, cpuset, pid, ipc, uts, userns_mode, cgroup, runtime.
    Booleans: tty, stdin_open, init, read_only, privileged, oom_kill_disable, use_api_socket.
    Whole numbers, sizes in bytes: shm_size, mem_limit, mem_reservation, memswap_limit, mem_swappiness, cpu_shares,
    cpu_quota, cpu_period, pids_limit, oom_score_adj. Fractions: cpus, stop_grace_period (seconds).
    Tuples of text: cap_add, cap_drop, security_opt, group_add, device_cgroup_rules, devices (HOST:TARGET:rwm).
    Mappings: sysctls (to text), ulimits (to soft and hard). gpus is a tuple of Compose's device requests.
    """
    places: Mapping[tuple[str, ...], Location] = field(default_factory=dict, repr=False, compare=False)
    """Where each key was written, as ("privileged",), ("environment", NAME) or ("networks", NAME)."""

    @property
    def shares_network_of(self) -> str | None:
        """The service whose addresses and ports are also its own."""
        return named_service(self.network_mode)

    @property
    def hosts(self) -> set[str]:
        """The services whose network, volumes or other namespaces it shares, and so cannot run without."""
        modes = (self.network_mode or "", self.options.get("pid", ""), self.options.get("ipc", ""))
        namespaces = {service for mode in modes if (service := named_service(mode))}
        return namespaces | {source for source, _ in self.volumes_from if not source.startswith("container:")}

    @property
    def is_apart(self) -> bool:
        """It is on none of the clone's networks."""
        return self.network_mode is not None and self.shares_network_of is None

    def at(self, *keys: str) -> Location:
        return self.places.get(keys) or self.places.get(keys[:1]) or self.location


@dataclass(frozen=True)
class ComposeProject:
    name: str
    files: tuple[Path, ...]
    folder: Path
    """The folder that its relative paths start at."""
    services: Mapping[str, Container]
    """Those of the active profiles."""
    inactive: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The others, each with its profiles."""
    warnings: tuple[Problem, ...] = ()
    """Variables that are not set, and the keys that a clone cannot honour."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    """Those of its files of variables, and those that were filled in. Their names tell which are secrets."""

"""What a clone consists of, as plain data. The keeper reads it, so it imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from envclone.faults.course import Course
from envclone.faults.edge import EdgeFault
from envclone.faults.rule import Match, Rule, Strand
from envclone.faults.service import ServiceFault
from envclone.graph.cloud_plan import ACCOUNT, REGION, CloudPlan
from envclone.graph.cluster_plan import ClusterPlan
from envclone.graph.external_plan import ExternalPlan, Trust
from envclone.model.container import Condition, Container
from envclone.model.enver import Enver
from envclone.model.errors import Location
from envclone.model.references import RESERVED_WORDS, Command

WORKLOAD = "workload"
"""The caller of everything that comes from outside the clone: load, probes, a browser."""
AWS = "aws"
"""The callee of every AWS call."""

Edge = tuple[str, str]
"""A caller and a product, as the hub counts them. The product `db.*` stands for every port of db."""
AWS_HOST, AWS_PORT = "envclone-aws", 4566
"""Where containers find the emulator."""
DATA_FOLDER = "/envclone/data"
"""${self.data} in a container."""
# Where nothing declares a port's protocol, these decide how its URL is spelled.
TLS_PORTS = (443, 8443)
NOT_HTTP = (22, 25, 53, 389, 587, 1025, 1433, 1521, 1883, 2181, 3306, 4222, 5432, 5672, 6379, 9042, 9092, 11211, 27017)


def edge_name(service: str) -> str:
    """A service as edges spell it. A Compose service may be named like the workload or AWS."""
    return f'"{service}"' if service in RESERVED_WORDS else service


def service_of(name: str) -> str:
    """The reverse of `edge_name`."""
    return name.strip('"')


def data_folder_of(owner: str, viewer: str) -> str:
    """Where a container finds the ${self.data} of a service whose value names it."""
    return DATA_FOLDER if owner == viewer else f"{DATA_FOLDER}-of/{owner}"


@dataclass(frozen=True)
class PortPlan:
    product: str
    protocol: str
    """http, grpc, tcp, or `auto` where nothing says."""
    ready_path: str | None = None
    declared_port: int | None = None
    """The port inside a container, and the one at which containers find a process."""
    promised: bool = True
    """A contract names it, so the service is not ready without it. A Compose file's ports may never open."""
    aliases: tuple[str, ...] = ()
    """Other products that are this very port, as `80` is once a contract calls it `api`."""
    is_stdio: bool = False
    """envclone listens there, and runs the service's command for each consumer that starts the wrapper."""

    @property
    def scheme(self) -> str:
        if self.protocol == "auto":
            return "tcp" if self.declared_port in NOT_HTTP else "https" if self.declared_port in TLS_PORTS else "http"
        return "tcp" if self.protocol == "tcp" else "http"


@dataclass(frozen=True)
class SourcePlan:
    project: Path
    root: Path
    folder: Path
    """The working folder, inside `root`."""
    carry: tuple[str, ...] = ()


@dataclass(frozen=True)
class SetupPlan:
    location: Location
    command: Command
    folder: Path | None
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


@dataclass(frozen=True)
class StackPlan:
    program: Path
    config: Mapping[str, str]
    outputs: Mapping[str, str]
    """The output behind each product that has one."""
    needs: tuple[str, ...]
    """The services that it consumes."""


@dataclass(frozen=True)
class ServicePlan:
    """Text still holds its references. Only the keeper knows the ports and folders that they stand for."""

    name: str
    location: Location
    command: Command | None
    """None for a service that starts nothing, or runs what its container says."""
    source: SourcePlan | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    ports: tuple[PortPlan, ...] = ()
    values: Mapping[str, str] = field(default_factory=dict)
    calls: tuple[str, ...] = ()
    """The ports that it consumes, as SERVICE.PRODUCT."""
    waits_for: Mapping[str, Condition] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict)
    """Each secret's name, and the service whose value it is."""
    setup: tuple[SetupPlan, ...] = ()
    replicas: int = 1
    job: bool = False
    ready_within: float = 60.0
    container: Container | None = None
    """Among containers, every service that runs has one. A process has it only for its networks and names."""
    on_host: bool = True
    from_compose: bool = False
    """Compose's rules hold: it may exit with 0, and its callers are refused until it listens."""
    has_contract: bool = True
    stack: StackPlan | None = None
    external: ExternalPlan | None = None
    enver: Enver | None = None
    """None for a service of the working tree."""
    stateless: bool = False
    """It may be kept running from one trial to the next."""
    is_throwaway: bool = False
    """One candidate's version of it. What its setup makes is not worth keeping."""

    @property
    def runs(self) -> bool:
        return self.command is not None or not self.on_host


@dataclass(frozen=True)
class SubscriptionPlan:
    topic: str
    """A product, as SERVICE.PRODUCT."""
    arguments: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ResourcePlan:
    product: str
    """As SERVICE.PRODUCT."""
    kind: str
    name: str
    location: Location
    arguments: Mapping[str, Any] = field(default_factory=dict)
    seed: Path | None = None
    subscriptions: tuple[SubscriptionPlan, ...] = ()
    existing: bool = False
    account: str = ACCOUNT
    region: str = REGION
    written_name: str | None = None
    """Its name before a shared cloud's prefix, which services may still use."""


@dataclass(frozen=True)
class Plan:
    project: Path
    name: str
    runtime: str
    services: tuple[ServicePlan, ...]
    resources: tuple[ResourcePlan, ...]
    caller_env: Mapping[str, str]
    """The caller's variables that ${env.NAME} names."""
    ttl: float
    live: bool = False
    absent_products: tuple[str, ...] = ()
    """Products of services that are left out, whose public address a setting still names."""
    sealed: bool = False
    allow: tuple[str, ...] = ()
    never: tuple[str, ...] = ()
    compose_name: str | None = None
    """The Compose project's name, which is part of the names that Compose gives containers."""
    compose_variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    recorded: tuple[Edge, ...] = ()
    """The edges whose exchanges the hub keeps for a trial to validate, from the clone's first moment."""
    kept_ports: Mapping[Edge, int] = field(default_factory=dict)
    """The hub's ports in the clone that this one replaces."""
    cloud: CloudPlan | None = None
    cluster: ClusterPlan | None = None
    constellation: bytes = field(default=b"", repr=False)
    """Packed, for those who add faults later."""
    is_trial: bool = False
    halt_mark: str | None = None
    """The last halt before its trial began. A later one ends it."""
    most_clones: int | None = None
    """How many its owner may have in the project."""
    background: tuple[Rule, ...] = ()
    """The rules of its edge profile. They are no faults: nothing lists, lifts or counts them."""
    trust: Trust | None = None
    """Only where a third party is intercepted."""
    state: Path | None = None
    """The state folder that it starts from, as `LiveClone.capture` wrote it. It is only read, and only at the start."""

    @property
    def has_cloud(self) -> bool:
        return self.cloud is not None

    @property
    def products_by_name(self) -> dict[tuple[str, str], str]:
        """The product behind each kind and name of resource."""
        return {(r.kind, name): r.product for r in self.resources for name in (r.name, r.written_name) if name}

    @property
    def emulator(self) -> str:
        """The name of the AWS emulator's process, folder and log."""
        return f"{AWS}@emulator" if any(service.name == AWS for service in self.services) else AWS


@dataclass(frozen=True)
class FaultPlan:
    """A fault whose target has been resolved to an explicit list."""

    kind: str
    target: str
    fault: EdgeFault | ServiceFault
    edges: frozenset[Edge] = frozenset()
    instances: tuple[tuple[str, int], ...] = ()
    """Services with a replica number, from 1."""
    after: float = 0.0
    duration: float | None = None
    probability: float = 1.0
    first: int | None = None
    match: Match | None = None
    colour: str = "yellow"
    strands: frozenset[Strand] = frozenset()
    """With any, it is only for these parts of its edges."""
    course: Course | None = None
    """With one, `fault` and `probability` have the first value of each schedule."""
    after_items: int | None = None
    duration_items: int | None = None
    """These two are as they were written. `after` and `duration` then say when those items are due."""

    @property
    def needs_item_clock(self) -> bool:
        """Whether the workload must tell the hub which item each request is for."""
        return self.course is not None and (self.course.by_items or self.course.items is not None)

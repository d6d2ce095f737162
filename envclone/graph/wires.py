"""Every way by which traffic can cross a clone's hub."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from envclone.graph.containers import attachments_of, host_environment
from envclone.graph.plan import AWS, WORKLOAD, edge_name
from envclone.graph.system import System


@dataclass(frozen=True)
class Wire:
    """Its names are spelled as in edges."""

    caller: str
    owner: str
    callee: str
    protocol: str

    @property
    def is_open(self) -> bool:
        """It stands for all that a container may do with a neighbour, declared or not."""
        return self.callee.endswith(".*")


def networks_of(service: str, system: System) -> set[str]:
    """An external one counts, since the clone's services meet on a sealed twin of it."""
    contract = system.contracts[service]
    if contract.run is None and contract.external is None:
        return set()
    shared = contract.compose and contract.compose.shares_network_of
    return set(attachments_of(system.contracts.get(shared or service, contract), system))


def holder_of(service: str, system: System) -> str | None:
    """The service whose network it shares. The hub cannot tell the two apart."""
    contract = system.contracts.get(service)
    return (
        contract.compose.shares_network_of if contract and contract.compose and system.in_container(service) else None
    )


def all_wires(system: System) -> Iterator[Wire]:
    """Calls to the port of a Compose service that is the cloud are AWS calls."""
    cloud = system.cloud
    for wire in (*_declared_wires(system, has_cloud=cloud is not None), *_open_wires(system)):
        if cloud and wire.callee in (cloud.product, f"{cloud.service}.*") and cloud.service:
            yield replace(wire, callee=AWS, protocol="aws")
        if not cloud or wire.callee != cloud.product:
            yield wire


def _open_wires(system: System) -> Iterator[Wire]:
    if system.runtime == "process":
        return
    networks = {name: networks_of(name, system) for name in system.contracts}
    for caller in filter(system.in_container, system.contracts):
        if not _is_unseen(caller, system):
            for name in (name for name in networks if networks[caller] & networks[name]):
                run = system.contracts[name].run
                if (owner := holder_of(name, system) or name) != caller or (run and run.replicas > 1):
                    yield Wire(edge_name(caller), edge_name(owner), f"{edge_name(name)}.*", "auto")


def _is_unseen(service: str, system: System) -> bool:
    """Whether its calls pass the hub by, or reach it as another service's."""
    compose = system.contracts[service].compose
    return bool(compose and compose.network_mode and system.in_container(service))


def _declared_wires(system: System, *, has_cloud: bool) -> Iterator[Wire]:
    if has_cloud:
        yield Wire(WORKLOAD, AWS, AWS, "aws")
    for service, contract in system.contracts.items():
        name = edge_name(service)
        resources = [f"{name}.{key}" for key, product in contract.provides.items() if product.aws]
        yield from (Wire(WORKLOAD, name, f"{name}.{key}", protocol) for key, protocol in contract.ports.items())
        yield from (Wire(WORKLOAD, name, resource, "aws") for resource in resources)
        if contract.run is None or _is_unseen(service, system):
            continue
        if has_cloud:
            yield Wire(name, AWS, AWS, "aws")
        yield from (Wire(name, name, resource, "aws") for resource in resources)
        for link in system.links_from[service]:
            protocol = "aws" if system.aws_kind(link) else system.protocol(link)
            if protocol and not link.queue:
                yield Wire(name, edge_name(link.producer), f"{edge_name(link.producer)}.{link.product}", protocol)
        # `DB_HOST: db` names no port, and a process is still given one.
        for product in () if system.in_container(service) else host_environment(contract, system)[1]:
            owner, _, key = product.rpartition(".")
            yield Wire(name, edge_name(owner), f"{edge_name(owner)}.{key}", system.contracts[owner].ports[key])

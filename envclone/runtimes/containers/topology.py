"""Which service is on which network, under which names, and at which address."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from ipaddress import IPv4Network

from envclone.graph.plan import AWS, AWS_HOST, AWS_PORT, Plan, ServicePlan, edge_name
from envclone.hub.network.layout import Layout, Member, Segment
from envclone.hub.network.outside import with_aliases
from envclone.model.container import DEFAULT_NETWORK, HOST_GATEWAY, Attachment, Container, named_service
from envclone.model.enver import host_name

# The engine keeps a subnet's first address for a gateway, even where there is none.
HUB_PLACE = 2
SPARE_ADDRESSES, SPARE_WITH_WILDCARDS = 32, 480


class Topology:
    """An external network has a sealed twin here, so that the clone's services still meet through the hub."""

    def __init__(self, plan: Plan, containers: Mapping[str, Container]) -> None:
        self._plan, self._containers = plan, containers
        self._services = {service.name: service for service in plan.services if service.name in containers}
        self._members = [name for name in self._services if containers[name].networks]
        in_use = (network for name in self._members for network in containers[name].networks)
        self.segments = tuple(dict.fromkeys(in_use)) or (DEFAULT_NETWORK,)
        # The engine's own choice would lead past the hub when a service advertises it, as Kafka does.
        self.given_hostnames = {
            (name, number): hashlib.sha256(f"{name}/{number}".encode()).hexdigest()[:12]
            for name in self._members
            for number in range(1, self._count(name) + 1)
            if not {"hostname", "uts"} & containers[name].options.keys()
        }

    def holder(self, service: str) -> str:
        """The service whose network namespace it is in."""
        seen = {service}
        while (other := named_service(self._containers[service].network_mode)) in self._services and other not in seen:
            seen.add(service := str(other))
        return service

    def member_of(self, service: str) -> str | None:
        holder = self.holder(service) if service in self._services else None
        return edge_name(holder) if holder in self._members else None

    def prefix_length(self, segment: str) -> int:
        lower = HUB_PLACE + 1 + sum(map(self._count, self._on(segment)))
        has_wildcards = any("*" in host for host in self._plan.allow)
        spare = len(self._plan.allow) + (SPARE_WITH_WILDCARDS if has_wildcards else SPARE_ADDRESSES)
        virtual = sum(1 + len(self._told_apart(name)) for name in self._members)
        return 31 - max(lower, virtual + 1 + spare).bit_length()

    def layout(self, subnets: Mapping[str, IPv4Network]) -> Layout:
        free = {segment: iter(list(subnet)[HUB_PLACE + 1 :]) for segment, subnet in subnets.items()}
        members = []
        for name in self._members:
            networks = self._containers[name].networks
            replicas = [{segment: str(next(free[segment])) for segment in networks} for _ in range(self._count(name))]
            members.append(replace(self._member(name), replicas=tuple(replicas)))
        if self._plan.has_cloud:
            everywhere = dict.fromkeys(self.segments, (AWS_HOST,))
            members.append(Member(AWS, everywhere, products={AWS_PORT: (AWS, "aws")}, holds=True))
        segments = {segment: Segment(str(subnet), str(subnet[HUB_PLACE])) for segment, subnet in subnets.items()}
        hosts = (entry for container in self._containers.values() for entry in container.extra_hosts)
        aliases = tuple(sorted({name.lower() for name, address in hosts if address == HOST_GATEWAY}))
        allow, never = (with_aliases(patterns, aliases) for patterns in (self._plan.allow, self._plan.never))
        return Layout(segments, tuple(members), allow, never, aliases)

    def _on(self, segment: str) -> list[str]:
        return [name for name in self._members if segment in self._containers[name].networks]

    def _count(self, name: str) -> int:
        return 0 if self._services[name].on_host else self._services[name].replicas

    def _told_apart(self, name: str) -> range:
        """The numbers of the replicas that have a virtual address of their own."""
        return range(1, self._count(name) + 1) if name in self._members and self._count(name) > 1 else range(0)

    def _member(self, name: str) -> Member:
        # The holder comes last, so that a port or a link that both have is the holder's.
        guests = [service for other, service in self._services.items() if other != name and self.holder(other) == name]
        household = [*guests, self._services[name]]
        own = [known for service in reversed(household) for known in self._names(service)]
        places = self._containers[name].networks.items()
        return Member(
            edge_name(name),
            {segment: _names_at(place, [*own, *place.aliases]) for segment, place in places},
            products={
                port.declared_port: (f"{edge_name(service.name)}.{port.product}", port.protocol)
                for service in household
                for port in service.ports
                if port.declared_port is not None
            },
            links={
                alias.lower(): member
                for service in household
                for alias, linked in self._containers[service.name].links.items()
                if (member := self.member_of(linked))
            },
            holds=not self._services[name].from_compose and self._services[name].replicas > 0,
            aws_port=AWS_PORT if self._plan.cloud and self._plan.cloud.service == name else None,
            replica_names=tuple(
                {segment: _names_at(place, [*self._replica_names(name, number)]) for segment, place in places}
                for number in self._told_apart(name)
            ),
        )

    def _names(self, service: ServicePlan) -> Iterator[str]:
        container = self._containers[service.name]
        yield host_name(service.name)
        if container.container_name:
            yield container.container_name
        yield from hostnames(container)
        if not self._told_apart(service.name):
            for number in range(1, service.replicas + 1):
                yield from self._replica_names(service.name, number)

    def _replica_names(self, service: str, number: int) -> Iterator[str]:
        if project := self._plan.compose_name:
            yield from (joint.join((project, host_name(service), str(number))) for joint in "-_")
        if given := self.given_hostnames.get((service, number)):
            yield given


def have_same_layout(first: Plan, second: Plan) -> bool:
    """Whether one hub and one set of networks can serve both."""
    return first.products_by_name == second.products_by_name and _outline(first) == _outline(second)


def _outline(plan: Plan) -> Layout:
    topology = Topology(plan, {service.name: service.container for service in plan.services if service.container})
    return topology.layout({s: IPv4Network((0, topology.prefix_length(s))) for s in topology.segments})


def hostnames(container: Container) -> list[str]:
    hostname, domain = container.options.get("hostname"), container.options.get("domainname")
    return [hostname, *([f"{hostname}.{domain}"] if domain else [])] if hostname else []


def _names_at(place: Attachment, names: list[str]) -> tuple[str, ...]:
    if place.full_name:
        names = [*names, *(f"{name}.{place.full_name}" for name in names)]
    return tuple(dict.fromkeys(name.lower() for name in names))

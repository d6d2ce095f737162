"""The Services of a clone. Each gives one name an address, and leads its ports to ports of the hub's own."""

import asyncio
from collections.abc import Iterator, Mapping, Set
from dataclasses import replace

from envclone.graph.plan import Plan, edge_name
from envclone.hub.cluster.front import FIRST_PORT, KNOCK_PORT, LAST_PORT, Front
from envclone.hub.cluster.remote import PodHub
from envclone.hub.network.layout import Layout
from envclone.model.errors import CloneError
from envclone.runtimes.containers.background import in_thread
from envclone.runtimes.kubernetes.cluster import Json
from envclone.runtimes.kubernetes.namespace import Namespace, valid_name
from envclone.runtimes.kubernetes.specs import PART_LABEL

HIGHEST_PORT = 65535
WEB_PORTS = (80, 443)
SPARES_FOR_WILDCARDS = 16
MOST_PORTS = 256
"""Of one service. Each is some rules on every node of the cluster."""


class Fronts:
    def __init__(self, namespace: Namespace, plan: Plan, layout: Layout, more_tcp: Mapping[str, Set[int]]) -> None:
        """`more_tcp` has, by member, ports that the plan does not."""
        self._namespace, self._next_port = namespace, FIRST_PORT
        self._turn = asyncio.Lock()
        self._fronts = dict(self._planned(plan, layout, more_tcp))

    def __len__(self) -> int:
        return len(self._fronts)

    async def make(self) -> list[Front]:
        async def one(name: str, front: Front) -> None:
            spec = {"selector": {PART_LABEL: "hub"}, "publishNotReadyAddresses": True, "ipFamilies": ["IPv4"]}
            made = await in_thread(self._namespace.add, "services", name, spec=spec | _ports_of(front))
            self._fronts[name] = replace(front, address=made["spec"]["clusterIP"])

        await asyncio.gather(*(one(name, front) for name, front in self._fronts.items()))
        return list(self._fronts.values())

    async def widen(self, hub: PodHub, member: str, ports: Set[int], *, is_last: bool) -> None:
        """Give a member these TCP ports too. Unless that `is_last`, lookups of one that has none go on waiting."""
        async with self._turn:
            for name, front in [(name, front) for name, front in self._fronts.items() if front.member == member]:
                wider = replace(front, is_unsure=front.is_unsure and not (is_last or ports))
                if new := sorted(ports - front.tcp.keys())[: MOST_PORTS - len(front.tcp)]:
                    tcp = {**front.tcp, **self._own_ports(new)}
                    wider = replace(wider, tcp=tcp, knock=_knock_below(front.knock, tcp))
                    path = self._namespace.path("services", name)
                    await in_thread(self._namespace.cluster.patch, path, {"spec": _ports_of(wider)})
                if wider != front:
                    self._fronts[name] = wider
                    hub.set_front(wider)

    def _planned(self, plan: Plan, layout: Layout, more_tcp: Mapping[str, Set[int]]) -> Iterator[tuple[str, Front]]:
        services = {edge_name(service.name): service for service in plan.services}
        for member in layout.members:
            service = services.get(member.name)
            written = service.container.ports if service and service.container and member.replicas else ()
            tcp = [
                *member.products,
                *(p.number for p in written if p.protocol == "tcp"),
                *more_tcp.get(member.name, ()),
            ]
            if service and service.external and service.external.intercept:
                tcp.append(service.external.origin.port)
            udp = [port.number for port in written if port.protocol == "udp"]
            is_unsure = bool(service and service.from_compose and member.replicas and not service.job and not tcp + udp)
            for replica, _ in member.all_names():
                name = valid_name(f"{member.name}/{replica}" if replica else member.name)
                yield name, replace(self._front(member.name, replica, tcp, udp), is_unsure=is_unsure)
        ports = [int(port) for host in layout.allow for port in (host.split(":")[1:] or WEB_PORTS)]
        names = {host.partition(":")[0] for host in layout.allow}
        for number in range(len(names) + SPARES_FOR_WILDCARDS * any("*" in name for name in names)):
            yield f"envclone-outside-{number + 1}", self._front(None, None, ports, [])

    def _front(self, member: str | None, replica: int | None, tcp: list[int], udp: list[int]) -> Front:
        own_tcp, own_udp = (self._own_ports(list(dict.fromkeys(ports))[:MOST_PORTS]) for ports in (tcp, udp))
        return Front(member, replica, own_tcp, own_udp, _knock_below(HIGHEST_PORT + 1, own_tcp))

    def _own_ports(self, ports: list[int]) -> dict[int, int]:
        first, self._next_port = self._next_port, self._next_port + len(ports)
        if self._next_port > LAST_PORT:
            raise CloneError(f"a clone on Kubernetes takes up to {LAST_PORT - FIRST_PORT:,} ports in all")
        return {port: own for own, port in enumerate(ports, first)}


def _knock_below(last: int, taken: Mapping[int, int]) -> int:
    return next(port for port in range(last - 1, 0, -1) if port not in taken)


def _ports_of(front: Front) -> Json:
    by_protocol = {"TCP": {**front.tcp, front.knock: KNOCK_PORT}, "UDP": front.udp}
    return {
        "ports": [
            {"name": f"port-{port}-{protocol.lower()}", "protocol": protocol, "port": port, "targetPort": own}
            for protocol, ports in by_protocol.items()
            for port, own in ports.items()
        ]
    }

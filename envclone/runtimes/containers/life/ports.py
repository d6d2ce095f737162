"""The TCP ports that a container may open, and which of them it has."""

import ipaddress
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

from envclone.graph.plan import ServicePlan
from envclone.model.container import Container, Hook
from envclone.runtimes.containers.life.handle import Handle, NotRunError

LISTENING = "0A"


@dataclass(frozen=True)
class Ports:
    promised: Mapping[int, str | None]
    """Those of a contract, each with the path that must answer."""
    declared: frozenset[int]
    """Those that the user wrote."""
    expected: frozenset[int]
    """With all of these open, there is nothing more to wait for."""
    exposed: frozenset[int]

    @classmethod
    def of(cls, service: ServicePlan, container: Container, image_config: Mapping[str, Any]) -> "Ports":
        written = {port.number for port in container.ports if port.protocol == "tcp"}
        not_tcp = {port.number for port in container.ports} - written
        entries = (entry.partition("/") for entry in image_config.get("ExposedPorts") or {})
        exposed = frozenset(int(number) for number, _, kind in entries if kind in ("tcp", "") and number.isdigit())
        planned = {port.declared_port: port for port in service.ports if port.declared_port and port.protocol != "udp"}
        promised = {number: port.ready_path for number, port in planned.items() if port.promised}
        declared = frozenset({*written, *promised})
        return cls(promised, declared, declared.union(planned.keys() - not_tcp) or exposed, exposed)


def listed(ports: Iterable[int]) -> str:
    return ", ".join(map(str, sorted(ports)))


async def localhost_hint(handle: Handle, closed: Set[int]) -> str:
    """To follow a complaint about those ports. Empty if that is not the cause."""
    local = {port for port, is_local in await listening(handle) if is_local and port in closed}
    return f"; it listens on {listed(local)} only at localhost, and must listen at 0.0.0.0" if local else ""


async def listening(handle: Handle) -> set[tuple[int, bool]]:
    """Each TCP port, and whether it is on a loopback address. Empty if the image has no `cat`."""
    try:
        _, tables = await handle.run(Hook(("cat", "/proc/net/tcp", "/proc/net/tcp6")), 5)
    except NotRunError:
        return set()
    found = set()
    for fields in map(str.split, tables.decode(errors="replace").splitlines()):
        if fields[3:4] == [LISTENING]:
            address, _, port = fields[1].partition(":")
            # The kernel prints each word of four bytes backwards.
            packed = b"".join(bytes.fromhex(address[at : at + 8])[::-1] for at in range(0, len(address), 8))
            host = ipaddress.ip_address(packed)
            found.add((int(port, 16), (getattr(host, "ipv4_mapped", None) or host).is_loopback))
    return found

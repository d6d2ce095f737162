"""The TCP ports that a container may open, and which of them it has."""

import ipaddress
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

from envclone.graph.plan import ServicePlan
from envclone.model.container import Container, Hook
from envclone.runtimes.docker.engine import ENGINE_ERRORS
from envclone.runtimes.docker.life.handle import Handle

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
    """To follow a complaint about those ports. Empty if that is not the cause, or the image has no `cat`."""
    try:
        _, tables = await handle.run(Hook(("cat", "/proc/net/tcp", "/proc/net/tcp6")), 5)
    except ENGINE_ERRORS:
        return ""
    local = set()
    for fields in map(str.split, tables.decode(errors="replace").splitlines()):
        if fields[3:4] == [LISTENING]:
            address, _, port = fields[1].partition(":")
            # The kernel prints each word of four bytes backwards.
            packed = b"".join(bytes.fromhex(address[at : at + 8])[::-1] for at in range(0, len(address), 8))
            host = ipaddress.ip_address(packed)
            if (getattr(host, "ipv4_mapped", None) or host).is_loopback and int(port, 16) in closed:
                local.add(int(port, 16))
    return f"; it listens on {listed(local)} only at localhost, and must listen at 0.0.0.0" if local else ""

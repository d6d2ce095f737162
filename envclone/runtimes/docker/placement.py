"""How one container joins its networks, so that every name that it looks up leads to the hub."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from envclone.hub.network.addresses import virtual_address
from envclone.hub.network.layout import Layout, Member
from envclone.model.container import HOST_GATEWAY, Container


@dataclass(frozen=True)
class Placement:
    settings: Mapping[str, Any]
    """Keys of the engine's HostConfig."""
    endpoints: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By network. The first is the `NetworkMode`."""


def name_server(layout: Layout, member: Member) -> str:
    return layout.segments[next(iter(member.names))].hub


def on_networks(
    container: Container, member: Member, number: int, layout: Layout, ids: Mapping[str, str], pinned: Collection[str]
) -> Placement:
    """`pinned` are the names that the engine's DNS may know too. They go in /etc/hosts, which is read first."""
    addresses = member.replicas[number - 1]
    endpoints: dict[str, Mapping[str, Any]] = {
        ids[segment]: {"IPAMConfig": {"IPv4Address": address}} for segment, address in addresses.items()
    }
    # With an alias there, a clone would take calls that are meant for the user's own containers.
    endpoints |= {place.full_name or key: {} for key, place in container.networks.items() if place.external}
    hosts = [(name, address) for name, address in container.extra_hosts if address != HOST_GATEWAY]
    written = {name.lower() for name, _ in hosts}
    for name, address in _visible(layout, member, number).items():
        if name in pinned and name not in written:
            hosts.append((name, address))
    settings = {
        "NetworkMode": next(iter(endpoints)),
        "Dns": [name_server(layout, member)],
        # Left empty, these two are taken from the host. With any `ndots`, the engine would pass no plain name on.
        "DnsSearch": ["."],
        "DnsOptions": ["attempts:2"],
        "ExtraHosts": [f"{name}:{address}" for name, address in hosts],
    }
    return Placement(settings, endpoints)


def in_mode(container: Container, mode: str) -> Placement:
    hosts = () if mode.startswith("container:") else container.extra_hosts
    return Placement({"NetworkMode": mode, "ExtraHosts": [f"{name}:{address}" for name, address in hosts]})


def _visible(layout: Layout, member: Member, number: int) -> dict[str, str]:
    addresses = member.replicas[number - 1]
    found: dict[str, str] = {}
    for other in sorted(layout.members, key=lambda other: other is not member):
        for replica, names in other.all_names():
            is_itself = other is member and replica in (None, number)
            for segment in (segment for segment in addresses if segment in names):
                address = addresses[segment] if is_itself else virtual_address(layout, other.name, segment, replica)
                for name in names[segment]:
                    found.setdefault(name, address)
    return found

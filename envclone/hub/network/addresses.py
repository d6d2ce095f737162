"""The hub's upper half of a segment: an address for each member and named replica, then spares for outside hosts."""

import socket

from envclone.hub.network.layout import Layout, Segment


def virtual_address(layout: Layout, member_name: str, segment: str, replica: int | None = None) -> str:
    """Where callers on `segment` find the member. Raises ValueError if it is not there, or the subnet is too small."""
    before_replicas = len(layout.members)
    for position, member in enumerate(layout.members):
        if member.name == member_name and segment in member.names:
            usable = _usable(layout.segments[segment])
            index = position if replica is None else before_replicas + replica - 1
            if index >= len(usable):
                subnet = layout.segments[segment].subnet
                raise ValueError(f"the subnet {subnet} has room for {len(usable)} services, not {_taken(layout)}")
            return as_text(usable[index])
        before_replicas += len(member.replica_names)
    raise ValueError(f"{member_name!r} is not on the network {segment!r}")


def spare_addresses(layout: Layout, segment: str) -> range:
    """As numbers. There is one for each outside name that can be in use at a time."""
    return _usable(layout.segments[segment])[_taken(layout) :]


def upper_half(segment: Segment) -> tuple[str, int]:
    """Its first address, and the length of its prefix."""
    first, _, length = segment.subnet.partition("/")
    return as_text(as_number(first) + (1 << (31 - int(length)))), int(length) + 1


def as_number(address: str) -> int:
    return int.from_bytes(socket.inet_aton(address), "big")


def as_text(address: int) -> str:
    return socket.inet_ntoa(address.to_bytes(4, "big"))


def _taken(layout: Layout) -> int:
    return sum(1 + len(member.replica_names) for member in layout.members)


def _usable(segment: Segment) -> range:
    first, length = upper_half(segment)
    broadcast = as_number(first) + (1 << (32 - length)) - 1
    return range(as_number(first), broadcast)

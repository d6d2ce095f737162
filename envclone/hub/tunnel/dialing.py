"""The host's connections to the outside, which it makes for the hub. It takes the hub's word for nothing."""

import asyncio
import socket
from ipaddress import IPv6Address, ip_address

from envclone.hub.network.layout import Layout
from envclone.hub.network.outside import THIS_HOST, may_reach

CONNECT_SECONDS = 10


async def dial_outside(name: str, port: int, layout: Layout) -> socket.socket:
    """Raises OSError, which is PermissionError if policy forbids it."""
    if not may_reach(name, port, layout.allow, layout.never):
        raise PermissionError("policy does not allow it")
    addresses = await _resolve(THIS_HOST if name.lower().removesuffix(".") in layout.host_aliases else name, port)
    if any(_is_forbidden(address, port, layout) for address in addresses):
        raise PermissionError("it leads to an address that policy.never names")
    for address in addresses[:-1]:
        try:
            return await _connect(address, port)
        except OSError:
            continue
    return await _connect(addresses[-1], port)


async def _resolve(name: str, port: int) -> list[str]:
    if name.lower().removesuffix(".") == THIS_HOST:
        return ["127.0.0.1", "::1"]
    found = await asyncio.get_running_loop().getaddrinfo(name, port, type=socket.SOCK_STREAM)
    # IPv4 first, since a host whose IPv6 leads nowhere would make every connection wait.
    return sorted(dict.fromkeys(str(entry[4][0]) for entry in found), key=lambda address: ":" in address)


def _is_forbidden(text: str, port: int, layout: Layout) -> bool:
    """Policy can name only IPv4 addresses, so other spellings of the same place are judged as those."""
    address = ip_address(text)
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    if address.is_unspecified or address == IPv6Address("::1"):
        address = ip_address("127.0.0.1")
    return address.version == 4 and not may_reach(str(address), port, ["*"], layout.never)


async def _connect(address: str, port: int) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        sock.setblocking(False)
        await asyncio.wait_for(asyncio.get_running_loop().sock_connect(sock, (address, port)), CONNECT_SECONDS)
    except BaseException:
        sock.close()
        raise
    return sock

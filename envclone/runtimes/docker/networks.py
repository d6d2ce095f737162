"""Sealed networks, on subnets of our own: the engine's pools end at about thirty."""

import random
import socket
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network

import psutil
from docker.errors import APIError
from docker.types import IPAMConfig, IPAMPool

from envclone.model.errors import CloneError
from envclone.runtimes.containers.owner import Owner
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain

POOL = IPv4Network("10.128.0.0/9")
ATTEMPTS = 50
OPTIONS = {
    # `internal` alone leaves the host reachable, at the bridge's address. This is also all that `isolated` does on 28.
    "com.docker.network.bridge.inhibit_ipv4": "true",
    # The engine's own defaults may say otherwise.
    "com.docker.network.bridge.enable_icc": "true",
    "com.docker.network.enable_ipv6": "false",
}


def create_network(engine: Engine, owner: Owner, segment: str, prefix_length: int) -> tuple[str, IPv4Network]:
    """Returns its id and its subnet. Raises CloneError."""
    reason = "this machine has an address in each"
    for subnet in _candidates(prefix_length):
        pool = IPAMPool(subnet=str(subnet), iprange=str(next(subnet.subnets())))
        try:
            made = engine.api.create_network(
                owner.name(f"net-{segment}"),
                driver="bridge",
                options=OPTIONS,
                ipam=IPAMConfig(pool_configs=[pool]),
                internal=True,
                labels=owner.labels,
            )
        except ENGINE_ERRORS as error:
            reason = explain(error)
            if not (isinstance(error, APIError) and "overlap" in reason):
                raise CloneError(f"cannot create the network {segment!r}: {reason}") from None
        else:
            return made["Id"], subnet
    raise CloneError(
        f"cannot create the network {segment!r}: {ATTEMPTS} subnets of {POOL} were all taken ({reason}); "
        "`docker network inspect` shows which network covers that range"
    )


def _candidates(prefix_length: int) -> Iterator[IPv4Network]:
    size, draw = 1 << (32 - prefix_length), random.Random()
    # Linux answers for its addresses on every bridge, so one inside the subnet would be a way to the host.
    interfaces = psutil.net_if_addrs().values()
    own = [IPv4Address(entry.address) for entries in interfaces for entry in entries if entry.family == socket.AF_INET]
    for _ in range(ATTEMPTS):
        subnet = IPv4Network((POOL[draw.randrange(0, POOL.num_addresses, size)], prefix_length))
        if not any(address in subnet for address in own):
            yield subnet

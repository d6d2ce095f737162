"""Which outside hosts a sealed clone may reach. The hub asks, and the host asks again before it dials."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

HOST_NAME = re.compile(r"[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*")
THIS_HOST = "host.docker.internal"
LONGEST_NAME = 253


def may_reach(name: str, port: int | None, allow: Iterable[str], never: Iterable[str]) -> bool:
    """With no port: whether the name may be looked up, which it may if any of its ports can be allowed."""
    name = name.removesuffix(".")
    # A wildcard would also match a NUL or a slash, at which the host's resolver may cut the name short.
    if not is_host_name(name):
        return False
    allowed, forbidden = set(_ports_named(name, allow)), set(_ports_named(name, never))
    if port is None:
        return "*" not in forbidden and bool(allowed - forbidden)
    return 0 < port < 65536 and _covers(allowed, port) and not _covers(forbidden, port)


def with_aliases(patterns: tuple[str, ...], host_aliases: Iterable[str]) -> tuple[str, ...]:
    """What they say of host.docker.internal, they also say of its other names."""
    ports = ["" if port == "*" else f":{port}" for port in _ports_named(THIS_HOST, patterns)]
    return (*patterns, *(alias + port for alias in host_aliases for port in ports))


def is_host_name(name: str) -> bool:
    return len(name) <= LONGEST_NAME and HOST_NAME.fullmatch(name) is not None


def _ports_named(name: str, patterns: Iterable[str]) -> Iterator[str]:
    for pattern in patterns:
        host, _, port = pattern.partition(":")
        if fnmatchcase(name.lower(), host.lower().removesuffix(".")):
            yield port.lstrip("0") if port else "*"


def _covers(ports: Iterable[str], port: int) -> bool:
    return any(fnmatchcase(str(port), pattern) for pattern in ports)

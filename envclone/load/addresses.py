"""Finding other services' addresses in a Compose service's environment and command."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from envclone.model.container import Container
from envclone.model.errors import Location

NAME = re.compile(r"(?<![\w.$-])(?P<host>[A-Za-z0-9_][\w.-]*)(?::(?P<port>[0-9]{1,5})(?![\w.@]))?")
SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://(?:[^/\s]*@)?$", re.I)
# Where a bare word is taken for a host: `-h db`, `--redis-host=cache`, `Server=db;`, `nc -z db`.
HOST_LEAD = re.compile(r"(?:(?:host|hostname|server|addr|address|data source)[=: ]\s*|(?:^|\s)-[hz]v?\s+)['\"]?$", re.I)
HOST_VARIABLE = re.compile(r"HOST|SERVER|ADDR|BROKER|ENDPOINT|SEEDS|NODES|PEERS|CONNECT|UPSTREAM|URL|URI", re.I)
LONGEST_LEAD = 300
LONGEST_LOGIN = 2_000
SCHEME_PORTS = {
    "http": 80, "ws": 80, "https": 443, "wss": 443, "postgres": 5432, "postgresql": 5432, "mysql": 3306,
    "mariadb": 3306, "redis": 6379, "amqp": 5672, "mongodb": 27017, "nats": 4222, "mqtt": 1883, "smtp": 25,
}  # fmt: skip


@dataclass(frozen=True)
class Mention:
    service: str
    port: int | None
    location: Location
    variable: str | None
    """None in a command."""
    span: tuple[int, int]
    """Where the host is in the variable's value, with its port if that is written there too."""
    port_variable: str | None = None
    """DB_PORT, for DB_HOST. It may be unset."""


def known_names(name: str, services: Mapping[str, Container]) -> dict[str, list[str]]:
    """The names that lead from one service to others, in lower case. Several may share an alias."""
    mine, names = _networks(name, services), dict[str, list[str]]()
    for other, container in services.items():
        if other != name and (shared := mine & _networks(other, services)):
            aliases = [alias for key in shared & container.networks.keys() for alias in container.networks[key].aliases]
            spellings = (other, container.options.get("hostname"), container.container_name, *aliases)
            for spelling in {spelling.lower() for spelling in spellings if spelling}:
                names.setdefault(spelling, []).append(other)
    return names | {alias.lower(): [other] for alias, other in services[name].links.items() if other in services}


def _networks(name: str, services: Mapping[str, Container]) -> set[str]:
    container = services[name]
    container = services.get(container.shares_network_of or name, container)
    return set(container.networks)


def mentions(name: str, services: Mapping[str, Container]) -> Iterator[Mention]:
    container, names = services[name], known_names(name, services)
    for variable, value in container.environment.items():
        for service, port, span in addresses_in(value or "", names, is_host=bool(HOST_VARIABLE.search(variable))):
            port_variable = None
            if port is None and span == (0, len(value or "")):
                port_variable = _port_variable(variable)
                port = _as_port(container.environment.get(port_variable or ""))
            yield Mention(service, port, container.at("environment", variable), variable, span, port_variable)
    for key, words in (("entrypoint", container.entrypoint), ("command", container.command)):
        for service, port, span in addresses_in(" ".join(words or ()), names, is_host=False):
            yield Mention(service, port, container.at(key), None, span)


def addresses_in(
    text: str, names: Mapping[str, list[str]], *, is_host: bool
) -> Iterator[tuple[str, int | None, tuple[int, int]]]:
    for found in NAME.finditer(text):
        if (meant := names.get(found["host"].lower())) is None:
            continue
        before, after = (
            text[max(0, found.start() - LONGEST_LEAD) : found.start()],
            text[found.end() : found.end() + LONGEST_LOGIN],
        )
        scheme, port = SCHEME.search(before), _as_port(found["port"])
        # In postgres://postgres:postgres@db/postgres, only one word is a host.
        if re.match(r"://|(:[^/\s@]*)?@", after) or (before.endswith("/") and not scheme):
            continue
        is_listed = is_host and before.rstrip(" \"'[")[-1:] in ("", ",") and after.lstrip(" \"']")[:1] in ("", ",")
        if scheme:
            port = port or SCHEME_PORTS.get(scheme[1].lower().partition("+")[0])
        if scheme or port or is_listed or HOST_LEAD.search(before):
            yield from ((service, port, found.span()) for service in meant)


def _port_variable(variable: str) -> str | None:
    found = re.fullmatch("(.*)(HOSTNAME|HOST|SERVER|ADDRESS|ADDR)", variable, re.I)
    return found and found[1] + ("port" if found[2].islower() else "PORT")


def _as_port(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch("[0-9]{1,5}", text) and 0 < int(text) < 65536 else None

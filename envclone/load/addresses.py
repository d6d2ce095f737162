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


class AddressBook:
    """The names that lead from one service to others. Several may share an alias."""

    def __init__(self, services: Mapping[str, Container]) -> None:
        self._services = services
        self._bearers: dict[str, dict[str, set[str]]] = {}
        """For a name in lower case: each service that has it, and on which networks."""
        for name, container in services.items():
            networks = self._networks(name)
            own = (name, container.options.get("hostname"), container.container_name)
            spellings = [(spelling, networks) for spelling in own if spelling]
            spellings += [(alias, networks & {key}) for key, on in container.networks.items() for alias in on.aliases]
            for spelling, where in spellings:
                self._bearers.setdefault(spelling.lower(), {}).setdefault(name, set()).update(where)

    def mentions(self, name: str) -> Iterator[Mention]:
        container = self._services[name]
        for variable, value in container.environment.items():
            text, is_host = value or "", bool(HOST_VARIABLE.search(variable))
            for service, port, span in addresses_in(text, self._names_in(text, name), is_host=is_host):
                port_variable = None
                if port is None and span == (0, len(text)):
                    port_variable = _port_variable(variable)
                    port = _as_port(container.environment.get(port_variable or ""))
                yield Mention(service, port, container.at("environment", variable), variable, span, port_variable)
        for key, words in (("entrypoint", container.entrypoint), ("command", container.command)):
            text = " ".join(words or ())
            for service, port, span in addresses_in(text, self._names_in(text, name), is_host=False):
                yield Mention(service, port, container.at(key), None, span)

    def _names_in(self, text: str, caller: str) -> dict[str, list[str]]:
        mine, links = self._networks(caller), self._services[caller].links
        names = {
            word: [other for other, where in self._bearers[word].items() if other != caller and mine & where]
            for word in {found["host"].lower() for found in NAME.finditer(text)} & self._bearers.keys()
        }
        return names | {alias.lower(): [other] for alias, other in links.items() if other in self._services}

    def _networks(self, name: str) -> set[str]:
        container = self._services[name]
        return set(self._services.get(container.shares_network_of or name, container).networks)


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

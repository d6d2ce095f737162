"""Which of the project's names each of production's stands for."""

import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase

from envclone.graph.external_plan import Origin
from envclone.graph.plan import AWS, WORKLOAD
from envclone.graph.system import System
from envclone.model.enver import plain_name
from envclone.model.errors import InputError, Location, Problem
from envclone.model.suggest import suggest

IN_CLUSTER = re.compile(r"([\w-]+)\.(?:[\w-]+\.svc(?:\..*)?|(?:[\w-]+\.)*(?:local|internal))")


def folded(name: str) -> str:
    """Kubernetes allows neither capitals nor underscores."""
    return name.lower().replace("_", "-")


class Names:
    def __init__(self, system: System, given: Mapping[str, str]) -> None:
        """`given` adds to the project's own `drift.names`."""
        settings, compose = system.definition.settings, system.definition.compose
        self.absent = {*settings.skip, *(compose.inactive if compose else ())}
        self._services = {folded(name): name for name in (*self.absent, *map(plain_name, system.contracts))}
        for name, contract in system.contracts.items():
            if contract.external:
                self._services.setdefault(Origin.of(contract.external.url).host, plain_name(name))
        self._stated = {**given, **{key: value for key, value in settings.drift.names.items() if key not in given}}
        resources = [f"{n}.{key}" for n, c in system.contracts.items() for key, each in c.provides.items() if each.aws]
        choices = {*self._services.values(), *resources, WORKLOAD, AWS}
        problems = [
            _unknown(theirs, ours, choices, None if theirs in given else settings.origin.at("drift", "names", theirs))
            for theirs, ours in self._stated.items()
            if ours not in choices
        ]
        if problems:
            raise InputError(*problems)

    def stated(self, names: Iterable[str]) -> str | None:
        for name in names:
            patterns = (key for key in self._stated if fnmatchcase(name, key))
            if key := name if name in self._stated else next(patterns, None):
                return self._stated[key]
        return None

    def service(self, *names: str) -> str | None:
        """Of the names of one thing, the likeliest comes first."""
        spellings = list(_spellings(names))
        return self.stated(spellings) or next(filter(None, map(self._services.get, map(folded, spellings))), None)


def _spellings(names: Iterable[str]) -> Iterator[str]:
    for name in names:
        yield name
        if found := IN_CLUSTER.fullmatch(name):
            yield found[1]


def _unknown(theirs: str, ours: str, choices: set[str], location: Location | None) -> Problem:
    message = f"{theirs!r} is said to be {ours!r}, which the project does not have; {suggest(ours, choices)}"
    return Problem("unknown-service", message, location)

"""A running clone, from outside its keeper."""

import os
import socket
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from envclone.clones import channel
from envclone.clones.lifeline import Lifeline
from envclone.clones.logs import read_logs
from envclone.clones.redaction import Redactor, likely_secrets, named_secrets
from envclone.clones.registry import REMOVAL_SECONDS, Registry
from envclone.ledger.clones import CloneRecord
from envclone.ledger.home import Home
from envclone.model.enver import enver_meant
from envclone.model.errors import CloneError, EnvcloneError, InputError, Problem
from envclone.model.references import Lookup
from envclone.model.suggest import suggest
from envclone.runtimes.process.identity import is_running

if TYPE_CHECKING:
    from envclone.clones.fault_state import FaultState
    from envclone.graph.plan import Edge, FaultPlan
    from envclone.hub.watch.operations import SeenOperations
    from envclone.hub.watch.records import Recording

ANSWER_SECONDS = 60.0


class LiveClone:
    def __init__(self, record: CloneRecord, home: Home, lifeline: Lifeline | None = None) -> None:
        self.record, self.home, self.folder = record, home, home.folder_of(record.id)
        self._lifeline = lifeline

    @property
    def is_alive(self) -> bool:
        return is_running(self.record.keeper)

    def detach(self) -> None:
        """Let it outlive this process."""
        if self._lifeline:
            self._lifeline.detach()
            self._lifeline = None

    def remove(self) -> None:
        if self._lifeline:
            self._lifeline.cut(REMOVAL_SECONDS)
            Registry(self.home).finish_removal(self.record.id)
        else:
            Registry(self.home).remove(self.record)

    @cached_property
    def _details(self) -> Mapping[str, Any]:
        return dict(self._ask("details"))

    @cached_property
    def redact(self) -> Redactor:
        return Redactor([*self._details["secrets"], *named_secrets(os.environ)])

    @property
    def variables(self) -> dict[str, str]:
        """The ENVCLONE_* and AWS settings through which a command reaches the clone."""
        return {"ENVCLONE_CLONE": self.record.name, **self._details["variables"]}

    @property
    def ports(self) -> dict[str, int]:
        """The hub's port for each callee, as used from outside the clone."""
        return dict(self._details["ports"])

    def lookup(self, name: str) -> str:
        """The value of a reference, as seen from outside."""
        if name.startswith("env."):
            variable = name.removeprefix("env.")
            self.redact.add(likely_secrets({variable: os.environ[variable]}))
            return os.environ[variable]
        return str(self._details["references"][name])

    def context_of(self, service: str) -> Mapping[str, Any]:
        """A service's `environment`, with its working `folder`, or its `engine`, `container` and `references`."""
        return dict(_of_service(self._details["contexts"], enver_meant(service, self.record.services)))

    def lookup_in(self, service: str | None, outside: Lookup) -> Lookup:
        """A command in a container finds the clone's services at their own names."""
        inside = self.context_of(service).get("references", {}) if service else {}
        return lambda name: str(inside[name]) if name in inside else outside(name)

    def logs(self, services: Sequence[str], tail: int | None, *, follow: bool) -> Iterator[tuple[str, str]]:
        if not self.folder.logs.is_dir():
            raise self._gone()
        every = {
            f"{service}/{number}" if count > 1 else service: self.folder.log(service, number)
            for service, count in sorted(self._details["replicas"].items())
            for number in range(1, count + 1)
        }
        services = [enver_meant(service, self.record.services) for service in services]
        for service in services:
            _of_service(self._details["replicas"] | every, service)
        logs = {
            label: path
            for label, path in every.items()
            if not services or {label, label.rpartition("/")[0]} & {*services}
        }
        lines = read_logs(logs, tail, (lambda: self.is_alive) if follow else None)
        return ((label, self.redact(line)) for label, line in lines)

    def crashes(self) -> list[tuple[str, Problem]]:
        """The services that are down though no fault holds them so, each with the story."""
        return list(self._ask("crashes"))

    def notices(self) -> list[Problem]:
        """Names that were refused, services that were restarted, and the like."""
        return list(self._ask("notices"))

    def refused(self) -> list[tuple[str, str, int | None]]:
        return list(self._ask("refused"))

    def calls(self) -> "dict[Edge, int]":
        return dict(self._ask("calls"))

    def operations(self) -> "Mapping[Edge, SeenOperations]":
        """The distinct HTTP operations that were called on each edge, also those that a fault answered."""
        return dict(self._ask("operations"))

    def take_recording(self, *, only_backlog: bool = False) -> "Recording":
        """The oldest of the recorded exchanges, which the hub then forgets. It has no records when none are left."""
        from envclone.hub.watch.records import read_recording

        try:
            return read_recording(self._ask("take_recording", only_backlog))
        except (KeyError, TypeError, ValueError, OverflowError):
            raise CloneError(f"the hub of the clone {self.record.name} sent a malformed recording") from None

    def end_recording(self) -> None:
        self._ask("end_recording")

    def add_faults(
        self, plans: "Sequence[FaultPlan]", seed: int, *, under_load: bool = False
    ) -> tuple[list[str], float]:
        ids, origin = self._ask("add_faults", plans, seed, under_load)
        return ids, origin

    def lift_faults(self, ids: Sequence[str]) -> "list[FaultState]":
        return list(self._ask("lift_faults", ids))

    def fault_states(self, ids: Sequence[str]) -> "list[FaultState]":
        return list(self._ask("fault_states", ids))

    def wait_until_settled(self) -> None:
        """Until each service that a fault ended is ready again, or has run out of time to be."""
        self._ask("settled", timeout=None)

    def _ask(self, operation: str, *arguments: object, timeout: float | None = ANSWER_SECONDS) -> Any:
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(timeout)
                with channel.socket_address(self.folder.control_socket) as address:
                    connection.connect(address)
                connection.sendall(channel.encode((operation, arguments)))
                answer = channel.receive(connection)
        except TimeoutError:
            raise CloneError(f"the clone {self.record.name} does not answer; `envclone down` removes it") from None
        except (OSError, EOFError):
            raise self._gone() from None
        if isinstance(answer, EnvcloneError):
            raise answer
        return answer

    def _gone(self) -> CloneError:
        causes = "it was removed, killed, or expired"
        causes += "" if self.record.runtime == "process" else ", or its hub's container ended"
        return CloneError(f"the clone {self.record.name} is no longer running: {causes}")


def _of_service(by_service: Mapping[str, Any], service: str) -> Any:
    if service not in by_service:
        message = f"the clone runs no service {service!r}; {suggest(service, by_service)}"
        raise InputError(Problem("unknown-service", message))
    return by_service[service]

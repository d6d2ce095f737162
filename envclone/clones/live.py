"""A running clone, from outside its keeper."""

import os
import socket
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envclone.clones import channel
from envclone.clones.attending import Attendant, ControlLine, Progress, own_plan
from envclone.clones.lifeline import Lifeline
from envclone.clones.logs import read_logs
from envclone.clones.redaction import Redactor, likely_secrets, named_secrets
from envclone.clones.registry import REMOVAL_SECONDS, Registry
from envclone.clones.renewal import renewals_of
from envclone.ledger.clones import CloneRecord
from envclone.ledger.home import Home
from envclone.model.enver import enver_meant
from envclone.model.errors import CloneError, EnvcloneError, InputError, Problem
from envclone.model.references import Lookup
from envclone.model.suggest import suggest
from envclone.runtimes.process.identity import is_running

if TYPE_CHECKING:
    from envclone.clones.fault_state import FaultEntry
    from envclone.graph.plan import Edge, FaultPlan, Plan
    from envclone.hub.watch.operations import SeenOperations
    from envclone.hub.watch.records import Recording
    from envclone.hub.watch.trace import TracePage

ANSWER_SECONDS = 60.0
FRESH_SECONDS = 0.1
"""How old its details may be once a secret is being rotated."""


def _ignore(*news: object) -> None:
    pass


class LiveClone:
    def __init__(
        self, record: CloneRecord, home: Home, lifeline: Lifeline | None = None, attendant: Attendant | None = None
    ) -> None:
        self.record, self.home, self.folder = record, home, home.folder_of(record.id)
        self._lifeline, self._attendant = lifeline, attendant or Attendant()
        self._known: Mapping[str, Any] = {}
        self._asked, self._rotates = 0.0, False

    @property
    def is_alive(self) -> bool:
        return is_running(self.record.keeper)

    @property
    def is_starting(self) -> bool:
        """When it was found. Then it has logs, and nothing else."""
        return self.record.state == "starting"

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

    def capture(self, folder: Path) -> list[Problem]:
        """Pause everything, write the clone's state into `folder`, and resume. It must be empty, or not exist yet.

        Returns warnings of files that are not in it. Raises InputError if some state cannot be copied, and CloneError.
        """
        return list(self._attend(("capture", (folder.absolute(),)), _ignore, _ignore))

    def renew(
        self,
        state: Path | None,
        plan: "Plan | None" = None,
        *,
        keep_stateless: bool = False,
        progress: Progress = _ignore,
        warn: Callable[[Problem], None] = _ignore,
    ) -> None:
        """Start afresh under the same name and ports, from the state folder `state`, or else as a new clone does.

        Faults are lifted, and the hub's counts, its recordings and the logs are wiped. With a `plan` that `can_become`
        allows, the clone becomes that, and its time to live starts again. `record` is brought up to date.

        What it refuses leaves the clone as it was. After a failure the clone takes no faults until it is renewed again.
        """
        plan = plan and own_plan(plan, self.record.id)
        try:
            self.record = self._attend(("renew", (state and state.absolute(), plan, keep_stateless)), progress, warn)
        finally:
            self._known, self._rotates = {}, False
            self.__dict__.pop("redact", None)

    def _attend(self, request: object, progress: Progress, warn: Callable[[Problem], None]) -> Any:
        with socket.socket(socket.AF_UNIX) as connection:
            line = ControlLine(connection, self.folder.control_socket, self._gone())
            line.send(request)
            return self._attendant.attend(line, progress, warn)

    @property
    def _details(self) -> Mapping[str, Any]:
        if not self._known or (self._rotates and time.monotonic() - self._asked > FRESH_SECONDS):
            self._known, self._asked = dict(self._ask("details")), time.monotonic()
        return self._known

    @cached_property
    def redact(self) -> Redactor:
        secrets = self._ask("secrets") if self.is_starting else self._details["secrets"]
        return Redactor([*secrets, *named_secrets(os.environ)])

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
        """A service's `environment`, with its working `folder`, or its container's `place` and `references`."""
        return dict(_of_service(self._details["contexts"], enver_meant(service, self.record.services)))

    def lookup_in(self, service: str | None, outside: Lookup) -> Lookup:
        """A command in a container finds the clone's services at their own names."""
        inside = self.context_of(service).get("references", {}) if service else {}
        return lambda name: str(inside[name]) if name in inside else outside(name)

    def logs(self, services: Sequence[str], tail: int | None, *, follow: bool) -> Iterator[tuple[str, str]]:
        if not self.folder.logs.is_dir():
            raise self._gone()
        replicas = self._ask("replicas") if self.is_starting else self._details["replicas"]
        every = {
            f"{service}/{number}" if count > 1 else service: self.folder.log(service, number)
            for service, count in sorted(replicas.items())
            for number in range(1, count + 1)
        }
        services = [enver_meant(service, self.record.services) for service in services]
        for service in services:
            _of_service(replicas | every, service)
        logs = {
            label: path
            for label, path in every.items()
            if not services or {label, label.rpartition("/")[0]} & {*services}
        }
        lines = self._follow(logs, tail) if follow else read_logs(logs, tail)
        return ((label, self.redact(line)) for label, line in lines)

    def _follow(self, logs: Mapping[str, Path], tail: int | None) -> Iterator[tuple[str, str]]:
        """A renewal begins new files, and may bring other secrets."""
        seen = renewals_of(self.folder)

        def goes_on() -> bool:
            with suppress(CloneError):  # A stack's secrets come late.
                self.redact.add(self._ask("secrets") if self.is_starting else ())
            return self.is_alive and renewals_of(self.folder) == seen

        while True:
            before = seen
            self.redact.add(self._ask("secrets"))
            yield from read_logs(logs, tail, goes_on)
            if (seen := renewals_of(self.folder)) == before or not self.is_alive:
                return
            tail = None

    def crashes(self, *, with_logs: bool = True) -> list[tuple[str, Problem]]:
        """The services that are down though no fault holds them so, each with the story."""
        return list(self._ask("crashes", with_logs))

    def notices(self) -> list[Problem]:
        """Names that were refused, services that were restarted, and the like."""
        return list(self._ask("notices"))

    def refused(self) -> list[tuple[str, str, int | None]]:
        return list(self._ask("refused"))

    def calls(self) -> "dict[Edge, int]":
        return dict(self._ask("calls"))

    def hidden(self) -> "dict[Edge, int]":
        """A number for each edge, which grows whenever requests may have passed that `calls` misses."""
        return dict(self._ask("hidden"))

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

    def trace(self, edges: "Sequence[Edge] | None") -> None:
        """Have the hub trace these edges from now on, or all of them."""
        self._ask("trace", edges)

    def take_trace(self) -> "TracePage":
        from envclone.hub.watch.trace import read_trace

        try:
            return read_trace(self._ask("take_trace"))
        except (KeyError, TypeError, ValueError, OverflowError):
            raise CloneError(f"the hub of the clone {self.record.name} sent a malformed trace") from None

    def end_trace(self) -> None:
        self._ask("end_trace")

    def polling_port(self, outside_port: int) -> int:
        """A second way to what one of `ports` leads to, on which no fault acts and nothing is counted."""
        return int(self._ask("polling_port", outside_port))

    def order_load(self, order: bytes, ports: Sequence[int] = (), *, patience: float = ANSWER_SECONDS) -> object:
        """Pass an order to the sender beside the hub, with the routes behind some of `ports`. Its answer is unread."""
        return self._ask("order_load", order, ports, timeout=patience)

    def packed_constellation(self) -> bytes:
        return bytes(self._ask("constellation"))

    def add_faults(
        self, plans: "Sequence[FaultPlan]", seed: int, *, workload_seconds: float | None = None
    ) -> tuple[list[str], float]:
        """The keeper limits how long each step of a fault may take."""
        from envclone.clones.portable_faults import portable

        self._rotates |= any(plan.kind == "rotate" for plan in plans)
        ids, origin = self._ask("add_faults", list(map(portable, plans)), seed, workload_seconds, timeout=None)
        return ids, origin

    def lift_faults(
        self, ids: Sequence[str] | None, *, hurry: bool = False, patience: float | None = None
    ) -> "list[FaultEntry]":
        """With no `patience`, it waits until they are undone."""
        timeout = None if patience is None else patience + ANSWER_SECONDS
        return list(self._ask("lift_faults", ids, hurry, patience, timeout=timeout))

    def faults(self, ids: Sequence[str] | None = None) -> "list[FaultEntry]":
        return list(self._ask("faults", ids))

    def wait_until_settled(self) -> None:
        """Until each service that a fault ended is ready again, or has run out of time to be."""
        self._ask("settled", timeout=None)

    def _ask(self, operation: str, *arguments: object, timeout: float | None = ANSWER_SECONDS) -> Any:
        try:
            answer = channel.ask(self.folder.control_socket, operation, arguments, timeout)
        except TimeoutError:
            raise CloneError(f"the clone {self.record.name} does not answer; `envclone down` removes it") from None
        except (OSError, EOFError):
            raise self._gone() from None
        if isinstance(answer, EnvcloneError):
            raise answer
        return answer

    def _gone(self) -> CloneError:
        if self.is_starting and self.is_alive:
            return CloneError(f"the clone {self.record.name} is still starting")
        causes = "it was removed, killed, or expired"
        causes += "" if self.record.runtime == "process" else ", or its hub's container ended"
        return CloneError(f"the clone {self.record.name} is no longer running: {causes}")


def _of_service(by_service: Mapping[str, Any], service: str) -> Any:
    if service not in by_service:
        message = f"the clone runs no service {service!r}; {suggest(service, by_service)}"
        raise InputError(Problem("unknown-service", message))
    return by_service[service]

"""A caller's side of a start, a renewal or a capture. `keeper/caller.py` lists the messages."""

import os
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from envclone.clones import channel
from envclone.model.errors import CloneError, Problem
from envclone.runtimes.containers.runtime import container_runtime

if TYPE_CHECKING:
    from envclone.cloud.resources import Provisioner
    from envclone.graph.plan import Plan, ResourcePlan

Progress = Callable[[str, str, bool], None]
"""Gets a subject, what it is doing, and whether that is the last word on it."""


class Line(Protocol):
    def send(self, message: object) -> None: ...

    def receive(self) -> Any: ...


class ControlLine:
    """To a keeper's control socket. It raises `gone` once that has closed."""

    def __init__(self, connection: socket.socket, path: Path, gone: CloneError) -> None:
        self._connection, self._gone = connection, gone
        try:
            with channel.socket_address(path) as address:
                connection.connect(address)
        except OSError:
            raise gone from None

    def send(self, message: object) -> None:
        with suppress(ConnectionError):  # The next `receive` says why.
            self._connection.sendall(channel.encode(message))

    def receive(self) -> Any:
        try:
            return channel.receive(self._connection)
        except EOFError:
            raise self._gone from None


class Attendant:
    """One for each clone, since the clients that make its AWS resources are slow to build."""

    def __init__(self) -> None:
        self._last: tuple[Sequence[ResourcePlan], Provisioner] | None = None

    def attend(self, line: Line, progress: Progress, warn: Callable[[Problem], None]) -> Any:
        """Do as the keeper asks, and return its result."""
        provisioner: Provisioner | None = None
        while True:
            match line.receive():
                case ("progress", subject, text, done):
                    progress(subject, text, done)
                case ("emulator-starting", endpoint, resources, state):
                    provisioner = self._provisioner(resources, endpoint, state)
                case ("emulator-ready",) if provisioner:
                    provisioner.create()
                    line.send("provisioned")
                case ("images-wanted", runtime, containers, destination):
                    line.send(container_runtime(runtime).supply(containers, destination, progress))
                case ("warning", problem):
                    warn(problem)
                case ("failed", error):
                    raise error
                case ("ready", result):
                    if provisioner:
                        provisioner.adopt()
                    return result

    def _provisioner(self, resources: "Sequence[ResourcePlan]", endpoint: str, state: Path | None) -> "Provisioner":
        from envclone.cloud.resources import Provisioner

        if self._last and self._last[0] == resources:
            self._last[1].start_from(state)
        else:
            self._last = resources, Provisioner(resources, endpoint, state)
        return self._last[1]


def own_plan(plan: "Plan", clone_id: str) -> "Plan":
    """With the clone's account in a shared cloud, and its certificates."""
    from envclone.clones.external.trust import with_trust
    from envclone.cloud.tenancy import for_clone

    return with_trust(for_clone(plan, clone_id, os.environ), clone_id, os.environ)

"""What the keeper asks of a clone's hub, which is in its own process or in a container."""

import socket
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from envclone.faults.foreign import Guests
from envclone.faults.rule import Rule
from envclone.graph.plan import Edge, Plan
from envclone.hub.backends import Addresses
from envclone.hub.route import Route
from envclone.hub.watch.operations import SeenOperations, read_operations

if TYPE_CHECKING:
    from envclone.hub.workload.desk import Desk


class CloneHub(Protocol):
    """Sockets and addresses are the host's."""

    async def listen(self, route: Route, sock: socket.socket) -> None: ...

    def set_backends(self, callee: str, addresses: Addresses) -> None: ...

    async def add_rule(self, id: str, rule: Rule) -> None: ...

    async def crash_of(self, id: str) -> str | None:
        """What went wrong in the code of a third party's fault."""

    async def remove_rule(self, id: str) -> int: ...

    async def fired(self, id: str) -> int: ...

    async def unjudged(self, id: str) -> tuple[int, int]:
        """How many connections the rule could not act on: those that may have carried requests, and the others."""

    async def calls(self) -> dict[Edge, int]: ...

    async def hidden(self) -> dict[Edge, int]:
        """A number for each edge, which grows whenever requests may have passed that `calls` misses."""

    async def uses(self) -> dict[tuple[str, int], int]:
        """A number for each product and replica, which grows whenever it is called or sent bytes."""

    async def operations(self) -> dict[Edge, SeenOperations]: ...

    async def record(self, edges: Sequence[Edge]) -> None: ...

    async def take_recording(self, only_backlog: bool) -> object:
        """The next page, still packed: the keeper only passes it on."""

    async def end_recording(self) -> None: ...

    async def trace(self, edges: Sequence[Edge] | None) -> None:
        """None is every edge."""

    async def take_trace(self) -> object:
        """The next page, still packed."""

    async def end_trace(self) -> None: ...

    async def order_load(self, order: bytes, routes: Mapping[int, Route]) -> object:
        """For the sender beside the hub. The keeper reads neither the order nor the answer."""

    async def refused(self) -> list[tuple[str, str, int | None]]:
        """Each caller with an outside name that it was kept from, and the port if only that was refused."""

    async def renew(self) -> None:
        """Reset every connection, and forget rules, counts, recordings and backends. It listens as before."""


class LocalHub:
    def __init__(self, plan: Plan) -> None:
        # Loaded only now, by when the emulator, which is the slowest to start, is already booting.
        from envclone.hub.hub import Hub

        self._guests = Guests()
        self._hub = Hub(plan.products_by_name)
        self._desk: Desk | None = None

    async def listen(self, route: Route, sock: socket.socket) -> None:
        await self._hub.listen(route, sock)

    def set_backends(self, callee: str, addresses: Addresses) -> None:
        self._hub.set_backends(callee, addresses)

    async def add_rule(self, id: str, rule: Rule) -> None:
        self._hub.add_rule(id, self._guests.admit(id, rule))

    async def crash_of(self, id: str) -> str | None:
        return self._guests.crash_of(id)

    async def remove_rule(self, id: str) -> int:
        return self._hub.remove_rule(id)

    async def fired(self, id: str) -> int:
        return self._hub.fired(id)

    async def unjudged(self, id: str) -> tuple[int, int]:
        return self._hub.unjudged(id)

    async def calls(self) -> dict[Edge, int]:
        return self._hub.calls()

    async def hidden(self) -> dict[Edge, int]:
        return self._hub.hidden()

    async def uses(self) -> dict[tuple[str, int], int]:
        return self._hub.uses()

    async def operations(self) -> dict[Edge, SeenOperations]:
        return read_operations(self._hub.operations())

    async def record(self, edges: Sequence[Edge]) -> None:
        self._hub.record(edges)

    async def take_recording(self, only_backlog: bool) -> object:
        return self._hub.take_recording(only_backlog)

    async def end_recording(self) -> None:
        self._hub.end_recording()

    async def trace(self, edges: Sequence[Edge] | None) -> None:
        self._hub.trace(edges)

    async def take_trace(self) -> object:
        return self._hub.take_trace()

    async def end_trace(self) -> None:
        self._hub.end_trace()

    async def order_load(self, order: bytes, routes: Mapping[int, Route]) -> object:
        from envclone.hub.workload.desk import Desk

        self._desk = self._desk or Desk(self._hub.admit)
        return self._desk.obey(order, routes)

    async def refused(self) -> list[tuple[str, str, int | None]]:
        return []

    async def renew(self) -> None:
        self._guests = Guests()
        if self._desk:
            self._desk.end_load()
        self._hub.renew()

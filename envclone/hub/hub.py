"""The clone's proxy: it relays every edge, breaks what the rules say, and counts."""

import asyncio
import socket
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any

from envclone.faults.edge import Action, Exchange, Moment
from envclone.faults.rule import Rule
from envclone.hub.aws.resources import Resources
from envclone.hub.backends import Address, Backends
from envclone.hub.datagrams import judge_datagram, judge_lookup
from envclone.hub.door import let_in
from envclone.hub.hits import ArmedRule, Encounter
from envclone.hub.lane import Lane
from envclone.hub.link import Link
from envclone.hub.listener import Listener
from envclone.hub.peer import reset
from envclone.hub.route import Route
from envclone.hub.watch.operations import Operations
from envclone.hub.watch.recorder import Recorder
from envclone.hub.watch.tap import Tap

__all__ = ["Hub", "Route"]

READ_SIZE = 256 << 10


class Hub:
    """Runs on the caller's event loop, and must be called only from it."""

    def __init__(self, aws_resources: Resources = MappingProxyType({})) -> None:
        """`aws_resources` names the products behind AWS calls: `("sqs:queue", "orders-placed") -> "orders.placed"`."""
        self._aws_resources: Mapping[tuple[str, str], str] = dict(aws_resources)
        self._backends: defaultdict[tuple[str, int | None], Backends] = defaultdict(Backends)
        self._rules: dict[str, ArmedRule] = {}
        self._calls: Counter[tuple[str, str]] = Counter()
        self._operations = Operations()
        self._recorder = Recorder()
        self._lanes: dict[Route, Lane] = {}
        self._listeners: list[Listener] = []
        self._links: dict[Link, Lane] = {}
        self._no_links = asyncio.Event()
        # Every read is copied out at once, so one buffer serves all connections.
        self._scratch = memoryview(bytearray(READ_SIZE))

    async def listen(self, route: Route, sock: socket.socket) -> None:
        """Serve `route` on a socket that is already listening. The hub owns it from now on."""
        self._listeners.append(Listener(sock, partial(self._admit, self._lane(route))))

    def admit(self, route: Route, accepted: socket.socket) -> None:
        """Relay a connection that someone else accepted. The hub owns it from now on."""
        try:
            unconnected = socket.socket()
        except OSError:
            reset(accepted)
        else:
            self._admit(self._lane(route), accepted, unconnected)

    def judge(self, route: Route, moment: Moment) -> Action | None:
        """What is to happen to a lookup or a datagram. A `Delay` is for this one datagram: half of a round trip's."""
        if moment is Moment.RESOLVING:
            return judge_lookup(route, [armed for armed in self._rules.values() if armed.in_force])
        return judge_datagram(route, self._lane(route).rules)

    def count(self, route: Route) -> None:
        """Count a call that is not a connection: a new UDP flow."""
        self._calls[route.edge] += 1

    def set_backends(self, callee: str, addresses: Sequence[Address], replica: int | None = None) -> None:
        """Say where new connections go. They are held until the first call, and reset while the list is empty."""
        self._backends[callee, replica].replace(addresses)

    def add_rule(self, id: str, rule: Rule) -> None:
        if id in self._rules and self._rules[id].in_force:
            raise ValueError(f"a rule with the id {id!r} is already in force")
        armed = self._rules[id] = ArmedRule(rule)
        for lane in self._lanes.values():
            if self._concerns(rule, lane.route):
                lane.rules.append(armed)
        for link in self._links_under(armed):
            link.rule_added(armed)

    def remove_rule(self, id: str) -> int:
        """Lift a rule, and return how often it fired. Lifting one that is not in force does no harm."""
        armed = self._rules.get(id)
        if armed is not None and armed.in_force:
            armed.in_force = False
            links = self._links_under(armed)
            for lane in self._lanes.values():
                if armed in lane.rules:
                    lane.rules.remove(armed)
            for link in links:
                link.rule_removed(armed)
        return self.fired(id)

    def fired(self, id: str) -> int:
        """How many requests or connections the rule has affected. The count outlives the rule."""
        return self._rules[id].fired if id in self._rules else 0

    def unjudged(self, id: str) -> tuple[int, int]:
        """How many connections hid their requests from the rule: those that fell out of HTTP, and the others."""
        armed = self._rules.get(id)
        return (armed.lapsed, armed.unread) if armed else (0, 0)

    def calls(self) -> dict[tuple[str, str], int]:
        """Totals per edge, faulted or not: requests where the hub reads them, and connections elsewhere."""
        return dict(self._calls)

    def operations(self) -> list[Any]:
        """The distinct HTTP operations on each edge, for `read_operations`."""
        return self._operations.rows()

    def record(self, edges: Iterable[tuple[str, str]]) -> None:
        """Keep the exchanges of connections made from now on. Of AWS, name `aws` and each queue or topic."""
        self._recorder.watch(edges)

    def take_recording(self, only_backlog: bool) -> dict[str, Any]:
        """The next page, for `read_recording`. With `only_backlog` it is empty unless memory is running short."""
        return self._recorder.take(only_backlog=only_backlog)

    def end_recording(self) -> None:
        """What is under way is kept as far as it got, and nothing after it."""
        self._recorder.stop()
        for link in self._links:
            if link.tap:
                link.tap.flush()

    async def close(self) -> None:
        """Stop listening, reset every connection, and return when all the sockets are closed."""
        while self._listeners:
            self._listeners.pop().close()
        for link in list(self._links):
            link.reset()
        if self._links:
            await self._no_links.wait()

    def _lane(self, route: Route) -> Lane:
        if route not in self._lanes:
            rules = [armed for armed in self._rules.values() if armed.in_force and self._concerns(armed.rule, route)]
            backends = self._backends[route.callee, route.replica]
            operations = self._operations.on(route.edge)
            self._lanes[route] = Lane(route, backends, rules, self._calls, self._aws_resources, operations)
        return self._lanes[route]

    def _concerns(self, rule: Rule, route: Route) -> bool:
        products = self._aws_resources.values() if route.protocol == "aws" else ()
        edges = (*route.edges, *((route.caller, product) for product in products))
        return not rule.fault.needs_names and not rule.edges.isdisjoint(edges)

    def _links_under(self, armed: ArmedRule) -> list[Link]:
        return [link for link, lane in self._links.items() if armed in lane.rules]

    def _admit(self, lane: Lane, accepted: socket.socket, unconnected: socket.socket) -> None:
        encounter = Encounter(Exchange(lane.route.edges))
        link = Link(accepted, unconnected, lane.backends, encounter, self._scratch, self._forget)
        if self._recorder.watches(*lane.route.edge):
            link.tap = Tap(self._recorder, lane.route)
        self._links[link] = lane
        self._no_links.clear()
        let_in(link, lane)

    def _forget(self, link: Link) -> None:
        del self._links[link]
        if link.tap:
            link.tap.flush()
        if not self._links:
            self._no_links.set()

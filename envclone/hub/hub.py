"""The clone's proxy: it relays every edge, breaks what the rules say, and counts."""

import asyncio
import socket
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from types import MappingProxyType

from envclone.faults.edge import Exchange, Moment
from envclone.faults.rule import Rule
from envclone.hub.aws.resources import Resources
from envclone.hub.backends import Address, Backends
from envclone.hub.hits import ArmedRule, Encounter
from envclone.hub.http.relay import HttpRelay
from envclone.hub.lane import Lane
from envclone.hub.link import Link
from envclone.hub.listener import Listener
from envclone.hub.route import Route
from envclone.hub.tcp import TcpRelay

__all__ = ["Hub", "Route"]

READ_SIZE = 256 << 10


class Hub:
    """Runs on the caller's event loop, and must be called only from it."""

    def __init__(self, aws_resources: Resources = MappingProxyType({})) -> None:
        """`aws_resources` names the products behind AWS calls: `("sqs:queue", "orders-placed") -> "orders.placed"`."""
        self._aws_resources: Mapping[tuple[str, str], str] = dict(aws_resources)
        self._backends: defaultdict[str, Backends] = defaultdict(Backends)
        self._rules: dict[str, ArmedRule] = {}
        self._calls: Counter[tuple[str, str]] = Counter()
        self._lanes: list[Lane] = []
        self._listeners: list[Listener] = []
        self._links: dict[Link, Lane] = {}
        self._no_links = asyncio.Event()
        # Every read is copied out at once, so one buffer serves all connections.
        self._scratch = memoryview(bytearray(READ_SIZE))

    async def listen(self, route: Route, sock: socket.socket) -> None:
        """Serve `route` on a socket that is already listening. The hub owns it from now on."""
        rules = [armed for armed in self._rules.values() if armed.in_force and self._concerns(armed.rule, route)]
        lane = Lane(route, self._backends[route.callee], rules, self._calls, self._aws_resources)
        self._lanes.append(lane)
        self._listeners.append(Listener(sock, partial(self._admit, lane)))

    def set_backends(self, callee: str, addresses: Sequence[Address]) -> None:
        """Say where new connections go. They are held until the first call, and reset while the list is empty."""
        self._backends[callee].replace(addresses)

    def add_rule(self, id: str, rule: Rule) -> None:
        if id in self._rules and self._rules[id].in_force:
            raise ValueError(f"a rule with the id {id!r} is already in force")
        armed = self._rules[id] = ArmedRule(rule)
        for lane in self._lanes:
            if self._concerns(rule, lane.route):
                lane.rules.append(armed)
        for link in self._links_under(armed):
            link.relay.rule_added(armed)

    def remove_rule(self, id: str) -> int:
        """Lift a rule, and return how often it fired. Lifting one that is not in force does no harm."""
        armed = self._rules.get(id)
        if armed is not None and armed.in_force:
            armed.in_force = False
            links = self._links_under(armed)
            for lane in self._lanes:
                if armed in lane.rules:
                    lane.rules.remove(armed)
            for link in links:
                link.rule_removed(armed)
        return self.fired(id)

    def fired(self, id: str) -> int:
        """How many requests or connections the rule has affected. The count outlives the rule."""
        return self._rules[id].fired if id in self._rules else 0

    def calls(self) -> dict[tuple[str, str], int]:
        """Totals per edge, faulted or not: requests where the hub reads them, and connections elsewhere."""
        return dict(self._calls)

    async def close(self) -> None:
        """Stop listening, reset every connection, and return when all the sockets are closed."""
        while self._listeners:
            self._listeners.pop().close()
        for link in list(self._links):
            link.reset()
        if self._links:
            await self._no_links.wait()

    def _concerns(self, rule: Rule, route: Route) -> bool:
        products = {route.callee, *self._aws_resources.values()} if route.protocol == "aws" else {route.callee}
        return any((route.caller, product) in rule.edges for product in products)

    def _links_under(self, armed: ArmedRule) -> list[Link]:
        return [link for link, lane in self._links.items() if armed in lane.rules]

    def _admit(self, lane: Lane, accepted: socket.socket, unconnected: socket.socket) -> None:
        link = Link(accepted, unconnected, lane.backends, self._scratch, self._forget)
        self._links[link] = lane
        self._no_links.clear()
        encounter = Encounter(Exchange((lane.route.edge,)))
        if refusal := encounter.meet(_rules_at_the_door(lane), Moment.CONNECTING):
            self._calls[lane.route.edge] += 1
            refusal.land()
            if not lane.route.speaks_http:
                encounter.meet(lane.rules, Moment.SENDING)  # The other rules draw as if it had been let in.
            link.reset()
            return
        if lane.route.speaks_http:
            link.hand_to(HttpRelay(link, lane))
        else:
            self._calls[lane.route.edge] += 1
            link.hand_to(TcpRelay(link, lane.rules, encounter))
            link.dial()
        link.caller.adopt()

    def _forget(self, link: Link) -> None:
        del self._links[link]
        if not self._links:
            self._no_links.set()


def _rules_at_the_door(lane: Lane) -> Sequence[ArmedRule]:
    """The rules that may judge a connection before it has said anything."""
    if lane.route.protocol == "aws":
        return ()  # Only the request tells which edge to count it under.
    if lane.route.protocol == "http":
        return [armed for armed in lane.rules if armed.rule.is_certain]  # The others draw once per request.
    return lane.rules

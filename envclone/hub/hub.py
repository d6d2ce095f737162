"""The clone's proxy: it relays every edge, breaks what the rules say, and counts."""

import asyncio
import socket
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any

from envclone.faults.edge import Action, Exchange, Moment
from envclone.faults.item_clock import ItemClock
from envclone.faults.rule import Rule
from envclone.hub.aws.resources import Resources
from envclone.hub.backends import Addresses, Backends
from envclone.hub.datagrams import judge_datagram, judge_lookup
from envclone.hub.door import let_in
from envclone.hub.hits import ArmedRule, Encounter
from envclone.hub.http.relay import HttpRelay
from envclone.hub.lane import Lane
from envclone.hub.link import Link
from envclone.hub.listener import Listener
from envclone.hub.peer import reset
from envclone.hub.route import Route
from envclone.hub.watch.operations import Operations
from envclone.hub.watch.recorder import Recorder
from envclone.hub.watch.tap import Tap
from envclone.hub.watch.trace import POLLER, Tracer
from envclone.hub.watch.trail import Trail

__all__ = ["Hub", "Route"]

READ_SIZE = 256 << 10
LIFTED_RULES_KEPT = 1000


class Hub:
    """Runs on the caller's event loop, and must be called only from it."""

    def __init__(self, aws_resources: Resources = MappingProxyType({})) -> None:
        """`aws_resources` names the products behind AWS calls: `("sqs:queue", "orders-placed") -> "orders.placed"`."""
        self._aws_resources: Mapping[tuple[str, str], str] = dict(aws_resources)
        self._listeners: list[Listener] = []
        self._links: dict[Link, Lane] = {}
        self._no_links = asyncio.Event()
        # Every read is copied out at once, so one buffer serves all connections.
        self._scratch = memoryview(bytearray(READ_SIZE))
        self._begin()

    def _begin(self) -> None:
        self._backends: defaultdict[tuple[str, int | None], Backends] = defaultdict(Backends)
        self._rules: dict[str, ArmedRule] = {}
        self._lifted: deque[str] = deque()
        self._calls: Counter[tuple[str, str]] = Counter()
        self._hidden: Counter[tuple[str, str]] = Counter()
        self._ended_uses: Counter[tuple[str, int]] = Counter()
        self._operations = Operations()
        self._recorder = Recorder()
        self._item_clock = ItemClock()
        self._tracer: Tracer | None = None
        self._is_tracing = False
        self._lanes: dict[Route, Lane] = {}

    def renew(self) -> None:
        """Be as a new hub on the same sockets: every connection is reset, also one that is not accepted yet."""
        for listener in self._listeners:
            listener.turn_away()
        self._drop_links()
        self._begin()

    async def listen(self, route: Route, sock: socket.socket) -> None:
        """Serve `route` on a socket that is already listening. The hub owns it from now on."""
        self._listeners.append(Listener(sock, partial(self._admit, route)))

    def admit(self, route: Route, accepted: socket.socket) -> None:
        """Relay a connection that someone else accepted. The hub owns it from now on."""
        try:
            unconnected = socket.socket()
        except OSError:
            reset(accepted)
        else:
            self._admit(route, accepted, unconnected)

    def judge(self, route: Route, moment: Moment) -> Action | None:
        """What is to happen to a lookup or a datagram. A `Delay` is for this one datagram: half of a round trip's."""
        if moment is Moment.RESOLVING:
            return judge_lookup(route, [armed for armed in self._rules.values() if armed.in_force])
        return judge_datagram(route, self._rules_for(self._lane(route), route.replica))

    def count(self, route: Route) -> None:
        """Count a call that is not a connection: a new UDP flow."""
        self._calls[route.edge] += 1

    def set_backends(self, callee: str, addresses: Addresses, replica: int | None = None) -> None:
        """Say where new connections go. They are held until the first call, and reset while the list is empty."""
        backends = self._backends[callee, replica]
        backends.replace(addresses)
        for link, lane in list(self._links.items()):
            if lane.backends is backends:
                self._update_rules(link, lane)

    def add_rule(self, id: str, rule: Rule) -> None:
        if id in self._rules and self._rules[id].in_force:
            raise ValueError(f"a rule with the id {id!r} is already in force")
        armed = self._rules[id] = ArmedRule(rule, items=self._item_clock)
        if self._tracer:
            self._tracer.rule_ids[armed] = id
        for lane in self._lanes.values():
            if self._concerns(rule, lane.route):
                lane.rules.append(armed)
        for link, lane in self._links_under(armed):
            self._update_rules(link, lane)

    def remove_rule(self, id: str) -> int:
        """Lift a rule, and return how often it fired. Lifting one that is not in force does no harm."""
        armed = self._rules.get(id)
        if armed is not None and armed.in_force:
            armed.in_force = False
            links = self._links_under(armed)
            for lane in self._lanes.values():
                if armed in lane.rules:
                    lane.rules.remove(armed)
            for link, _ in links:
                if armed in link.rules:
                    link.rules.remove(armed)
                link.rule_removed(armed)
            self._retire(id)
        return self.fired(id)

    def fired(self, id: str) -> int:
        """How many requests or connections the rule has affected. The count outlives the rule."""
        return self._rules[id].fired if id in self._rules else 0

    def unjudged(self, id: str) -> tuple[int, int]:
        """How many connections the rule could not act on: those that may have carried requests, and the others."""
        armed = self._rules.get(id)
        return (armed.escaped, armed.unread) if armed else (0, 0)

    def calls(self) -> dict[tuple[str, str], int]:
        """Totals per edge, faulted or not: requests where the hub reads them, and connections elsewhere."""
        return dict(self._calls)

    def hidden(self) -> dict[tuple[str, str], int]:
        """A number for each edge, which grows whenever requests may have passed that `calls` misses."""
        return dict(self._hidden)

    def uses(self) -> dict[tuple[str, int], int]:
        """A number for each product and replica, which grows whenever it is called or sent bytes. 0 is no replica."""
        uses = self._ended_uses.copy()
        for link, lane in self._links.items():
            self._count_uses(link, lane, uses)
        return dict(uses)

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

    def trace(self, edges: Iterable[tuple[str, str]] | None) -> None:
        """Trace requests from now on, also on open connections, and the rules added from now on. None is every edge."""
        self.end_trace()
        self._tracer, self._is_tracing = Tracer(edges), True
        for link, lane in self._links.items():
            self._follow(link, lane.route)

    def take_trace(self) -> dict[str, Any]:
        """The next page, for `read_trace`."""
        if self._tracer is None:
            raise ValueError("nothing is being traced")
        return self._tracer.take()

    def end_trace(self) -> None:
        """What is under way is kept as far as it got, and nothing after it."""
        self._is_tracing = False
        for link in self._links:
            link.end_trail()

    async def close(self) -> None:
        """Stop listening, reset every connection, and return when all the sockets are closed."""
        while self._listeners:
            self._listeners.pop().close()
        await asyncio.gather(*self._drop_links(), return_exceptions=True)
        if self._links:
            await self._no_links.wait()

    def _drop_links(self) -> list[asyncio.Task[None]]:
        """Returns the errands, which it has cancelled."""
        for link in list(self._links):
            link.reset()
        errands = [errand for lane in self._lanes.values() for errand in lane.errands]
        for errand in errands:
            errand.cancel()
        return errands

    def _retire(self, id: str) -> None:
        """A live clone may see any number of rules, so only the latest counts are kept."""
        if id in self._lifted:
            self._lifted.remove(id)
        self._lifted.append(id)
        if len(self._lifted) > LIFTED_RULES_KEPT and not self._rules[oldest := self._lifted.popleft()].in_force:
            del self._rules[oldest]

    def _lane(self, route: Route) -> Lane:
        if route not in self._lanes:
            rules = [armed for armed in self._rules.values() if armed.in_force and self._concerns(armed.rule, route)]
            backends = self._backends[route.callee, route.replica]
            calls, operations, hidden = self._calls, self._operations, self._hidden
            if route.caller == POLLER:
                calls, operations, hidden = Counter(), Operations(), Counter()
            self._lanes[route] = Lane(
                route, backends, rules, calls, self._aws_resources, operations.on(route.edge), hidden, self._item_clock
            )
        return self._lanes[route]

    def _edges(self, route: Route) -> tuple[tuple[str, str], ...]:
        products = self._aws_resources.values() if route.protocol == "aws" else ()
        return (*route.edges, *((route.caller, product) for product in products))

    def _concerns(self, rule: Rule, route: Route) -> bool:
        return not rule.fault.needs_names and not rule.edges.isdisjoint(self._edges(route))

    def _rules_for(self, lane: Lane, replica: int | None) -> list[ArmedRule]:
        if not lane.rules:
            return []
        edges = self._edges(lane.route)
        return [armed for armed in lane.rules if armed.rule.joins(edges, lane.route.caller_replica, replica)]

    def _rules_of(self, link: Link, lane: Lane) -> list[ArmedRule]:
        if any(armed.rule.strands for armed in lane.rules):
            link.destination.settle()
        return self._rules_for(lane, link.destination.replica)

    def _update_rules(self, link: Link, lane: Lane) -> None:
        """There is a new rule, or a link that has not been dialled may be for another replica now."""
        known, link.rules[:] = set(link.rules), self._rules_of(link, lane)
        for armed in [armed for armed in link.rules if armed not in known]:
            link.rule_added(armed)

    def _links_under(self, armed: ArmedRule) -> list[tuple[Link, Lane]]:
        return [(link, lane) for link, lane in self._links.items() if armed in lane.rules]

    def _admit(self, route: Route, accepted: socket.socket, unconnected: socket.socket) -> None:
        lane = self._lane(route)
        encounter = Encounter(Exchange(lane.route.edges))
        link = Link(accepted, unconnected, lane.backends, encounter, self._scratch, self._forget)
        if self._recorder.watches(*route.edge) and route.caller != POLLER:
            link.tap = Tap(self._recorder, lane.route)
        self._follow(link, lane.route)
        link.rules += self._rules_of(link, lane)
        self._links[link] = lane
        self._no_links.clear()
        let_in(link, lane)

    def _follow(self, link: Link, route: Route) -> None:
        if self._is_tracing and self._tracer and self._tracer.watches(self._edges(route)):
            link.trail = Trail(self._tracer, route, link.caller, link.callee, lambda: isinstance(link.relay, HttpRelay))

    def _count_uses(self, link: Link, lane: Lane, uses: Counter[tuple[str, int]]) -> None:
        if lane.route.caller != POLLER:
            uses[lane.route.callee, link.destination.replica or 0] += 1 + link.callee.sends

    def _forget(self, link: Link) -> None:
        self._count_uses(link, self._links.pop(link), self._ended_uses)
        link.end_trail()
        if link.tap:
            link.tap.flush()
        if not self._links:
            self._no_links.set()

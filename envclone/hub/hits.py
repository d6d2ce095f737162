"""Which traffic a rule picks, and how often that had an effect."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

from envclone.faults.edge import Action, Answer, Break, Delay, DropReply, Exchange, Moment, Swallow
from envclone.faults.rule import Rule

# Only one of these can happen to an exchange. The one that strikes earliest on its way wins.
PRECEDENCE = (Break, Swallow, Answer, DropReply)


class ArmedRule:
    """A rule from the time that it is added to the hub."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.in_force = True
        self.fired = 0
        # Connections whose requests it could not see: those that fell out of HTTP, and the rest.
        self.lapsed = self.unread = 0
        self._picked = 0
        self._chance = Random(rule.seed)
        # Kept apart, so that jitter cannot change which exchanges are picked.
        self._variation = Random(f"{rule.seed}/variation")

    def decide(self, exchange: Exchange) -> Action | None:
        return self.rule.fault.decide(exchange, self._variation)

    @cached_property
    def can_stop_requests(self) -> bool:
        action = self.rule.fault.decide(Exchange((), Moment.SENDING, is_request=True), Random(0))
        return isinstance(action, Break | Swallow | Answer)

    def is_blind_to(self, connection: Exchange) -> bool:
        """Whether it is still looking for requests, which a plain connection would hide."""
        rule = self.rule
        is_for_one_resource = rule.edges.isdisjoint(connection.edges)
        return self._picked != rule.first and (rule.fault.needs_http or rule.match is not None or is_for_one_resource)

    def picks_next(self) -> bool:
        if self._picked == self.rule.first or self._chance.random() >= self.rule.probability:
            return False
        self._picked += 1
        return True


@dataclass(slots=True)
class Hit:
    """A rule has picked an exchange. That counts as fired only once it lands, that is, changes what happens."""

    rule: ArmedRule
    action: Action
    landed: bool = False

    def land(self) -> None:
        if not self.landed:
            self.landed = True
            self.rule.fired += 1


class Encounter:
    """One exchange meeting the rules. Each gets a single draw on it, whatever the others decide."""

    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self.delays: list[Hit] = []
        self._drawn: set[ArmedRule] = set()

    def meet(self, rules: Iterable[ArmedRule], moment: Moment) -> Hit | None:
        """Add the hits that only delay to `delays`, and return the strongest of the others."""
        exchange = self.exchange if moment is self.exchange.moment else replace(self.exchange, moment=moment)
        disruptions: list[Hit] = []
        for armed in rules:
            if armed in self._drawn or not armed.rule.covers(exchange):
                continue
            action = armed.decide(exchange)
            if action is None:
                continue
            self._drawn.add(armed)
            if armed.picks_next():
                (self.delays if isinstance(action, Delay) else disruptions).append(Hit(armed, action))
        return min(disruptions, key=lambda hit: PRECEDENCE.index(type(hit.action)), default=None)

    def has_drawn(self, armed: ArmedRule) -> bool:
        return armed in self._drawn

    def keep_draws_of(self, earlier: "Encounter") -> None:
        """The rules that passed over a connection of unknown protocol do not get a second go at its first request."""
        self._drawn |= earlier._drawn

    def become_connection(self) -> None:
        """After an upgrade, the tunnel keeps its request's method, path and draws."""
        self.exchange = replace(self.exchange, is_request=False)

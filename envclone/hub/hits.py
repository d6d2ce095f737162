"""Which traffic a rule picks, and how often that had an effect."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from typing import Any

from envclone.faults.edge import (
    Action,
    Answer,
    Break,
    Cause,
    Chop,
    Cut,
    Delay,
    DropReply,
    EndStream,
    Exchange,
    Moment,
    Narrow,
    Ration,
    Repeat,
    Rewrite,
    Swallow,
)
from envclone.faults.item_clock import ItemClock
from envclone.faults.rule import Rule
from envclone.hub.dial import Dial, Dose
from envclone.hub.rates import Allowance, SlowLink

# Only one of these can happen to an exchange. The one that strikes earliest on its way wins.
PRECEDENCE = (Break, Swallow, Answer, DropReply)
# These add to each other, and to one of those.
ALTERATIONS = (Delay, Narrow, Chop, Repeat, Cut, EndStream, Rewrite)
# These come to nothing when the hub answers in the callee's place.
NEED_THE_CALLEE = (DropReply, Repeat, Cut, EndStream)
# These act again on each later part of an exchange.
LASTING = (Delay, Narrow, Chop, Rewrite)


class ArmedRule:
    """A rule from the time that it is added to the hub."""

    def __init__(self, rule: Rule, clock: Callable[[], float] = time.monotonic, items: ItemClock | None = None) -> None:
        self.rule = rule
        self.in_force = True
        self.fired = 0
        # Connections that it could not act on: those that may have carried requests for it, and the rest.
        self.escaped = self.unread = 0
        self.slow_links: defaultdict[object, SlowLink] = defaultdict(SlowLink)
        self.memory: Any = None
        """What its action keeps from one exchange to the next, such as a frozen value."""
        self.dial = Dial(rule, rule.course, clock, items or ItemClock()) if rule.course else None
        self._steady = Dose(rule.fault, rule.probability)
        self._allowance = Allowance()
        self._clock = clock
        self._picked = 0
        self._chance = Random(rule.seed)
        # Kept apart, so that jitter cannot change which exchanges are picked.
        self._variation = Random(f"{rule.seed}/variation")

    def dose(self, exchange: Exchange) -> Dose | None:
        """Its settings for the exchange, now. None if it is not for that item."""
        return self.dial.dose(exchange) if self.dial else self._steady

    def decide(self, exchange: Exchange, dose: Dose | None = None) -> Action | None:
        dose = dose or self.dose(exchange)
        return dose.fault.decide(exchange, self._variation) if dose else None

    @cached_property
    def can_stop_requests(self) -> bool:
        action = self.rule.fault.decide(Exchange((), Moment.SENDING, is_request=True), Random(0))
        return isinstance(action, Break | Swallow | Answer | Ration)

    def alters(self, exchange: Exchange) -> bool:
        """Whether it would let the exchange go on, changed."""
        return isinstance(self.rule.fault.decide(exchange, Random(0)), ALTERATIONS)

    def delays(self, exchange: Exchange) -> bool:
        return isinstance(self.rule.fault.decide(exchange, Random(0)), Delay)

    def throttle(self, ration: Ration) -> Answer | None:
        """Count a request against the ration, and return the answer for one that is beyond it."""
        wait = self._allowance.take(ration.per_second, self._clock())
        return Answer(429, cause=Cause.THROTTLED, retry_after=wait) if wait else None

    def is_blind_to(self, connection: Exchange) -> bool:
        """Whether it is still looking for requests, which a plain connection would hide."""
        rule = self.rule
        is_for_one_resource = rule.edges.isdisjoint(connection.edges)
        return not self.is_spent and (rule.needs_http or rule.match is not None or is_for_one_resource)

    def may_have_missed(self, seen: Exchange, possible_edges: tuple[tuple[str, str], ...]) -> bool:
        """Whether it might have picked a request, had the hub known its resource and operation."""
        rule = self.rule
        operation = seen.operation or (rule.match.operation if rule.match else None)
        at_worst = replace(seen, edges=(*seen.edges, *possible_edges), operation=operation)
        return not self.is_spent and not rule.covers(seen) and rule.covers(at_worst)

    @property
    def is_spent(self) -> bool:
        return self._picked == self.rule.first

    def picks_next(self, probability: float) -> bool:
        if self.is_spent or self._chance.random() >= probability:
            return False
        self.count_pick()
        return True

    def count_pick(self) -> None:
        self._picked += 1

    def take_back_pick(self) -> None:
        self._picked -= 1


@dataclass(slots=True)
class Hit:
    """A rule has picked an exchange. That counts as fired only once it lands, that is, changes what happens."""

    rule: ArmedRule
    action: Action
    landed: bool = False
    passed: int = 0
    """The bytes or events that a `Cut` or an `EndStream` has let through."""
    step: int | None = None
    """Of the rule's schedule, when it landed."""
    canaries: Sequence[str] = ()
    at: float = field(default_factory=time.monotonic)

    def land(self) -> None:
        if not self.landed:
            self.landed = True
            self.rule.fired += 1

    def take_back(self) -> None:
        if self.landed:
            self.landed = False
            self.rule.fired -= 1


class MovingHit(Hit):
    """Its action follows the rule's schedule, for as long as a connection or a streamed reply lasts."""

    _action: Action

    def __init__(self, rule: ArmedRule, action: Action, exchange: Exchange, dose: Dose) -> None:
        super().__init__(rule, action, step=dose.step)
        self._exchange, self._fault = exchange, dose.fault

    @property
    def action(self) -> Action:
        dose = self.rule.dose(self._exchange)
        if dose and not self.landed:
            self.step = dose.step
        if dose and dose.fault is not self._fault:
            self._fault, self._action = dose.fault, self.rule.decide(self._exchange, dose) or self._action
        return self._action

    @action.setter
    def action(self, action: Action) -> None:
        self._action = action


class Encounter:
    """One exchange meeting the rules. Each gets a single draw on it, whatever the others decide."""

    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self.delays: list[Hit] = []
        self.paces: list[Hit] = []  # Narrow and Chop
        self.cuts: list[Hit] = []  # Cut and EndStream
        self.repeats: list[Hit] = []
        self.rewrites: list[Hit] = []
        self.hits: list[Hit] = []
        """All that it has had, also those of rules that were lifted."""
        self._drawn: set[ArmedRule] = set()

    def meet(self, rules: Iterable[ArmedRule], moment: Moment) -> Hit | None:
        """Add the hits that only alter it to their lists, and return the strongest of the others.

        A `Ration` comes out as an `Answer`, or not at all.
        """
        exchange = self.exchange if moment is self.exchange.moment else replace(self.exchange, moment=moment)
        hits: list[Hit] = []
        for armed in rules:
            if armed in self._drawn or not armed.rule.covers(exchange):
                continue
            dose = armed.dose(exchange)
            action = armed.decide(exchange, dose) if dose else None
            if dose is None or action is None or _is_too_early(action, moment):
                continue
            self._drawn.add(armed)
            if isinstance(action, Ration):
                action = armed.throttle(action)
            if action is not None and armed.picks_next(dose.probability):
                if isinstance(action, Rewrite):  # It counts once it changes something, which an idle stream never does.
                    armed.take_back_pick()
                moves = armed.dial and isinstance(action, LASTING) and armed.dial.moves_during(exchange)
                hits.append(MovingHit(armed, action, exchange, dose) if moves else Hit(armed, action, step=dose.step))
        self.hits += hits
        strongest = min((hit for hit in hits if not isinstance(hit.action, ALTERATIONS)), key=_rank, default=None)
        is_taken_by_profile = strongest is not None and strongest.rule.rule.is_background
        for hit in hits:
            if is_taken_by_profile and isinstance(hit.action, NEED_THE_CALLEE):
                hit.rule.take_back_pick()
            elif isinstance(hit.action, ALTERATIONS):
                self._list_for(hit.action).append(hit)
        return strongest

    def forget(self, armed: ArmedRule) -> None:
        """Drop the hits of a rule that was lifted."""
        for hits in (self.delays, self.paces, self.cuts, self.repeats, self.rewrites):
            hits[:] = [hit for hit in hits if hit.rule is not armed]

    def has_drawn(self, armed: ArmedRule) -> bool:
        return armed in self._drawn

    def keep_draws_of(self, earlier: "Encounter") -> None:
        """The rules that passed over a connection of unknown protocol do not get a second go at its first request."""
        self._drawn |= earlier._drawn

    def become_connection(self) -> None:
        """After an upgrade, the tunnel keeps its request's method, path and draws."""
        self.exchange = replace(self.exchange, is_request=False)

    def _list_for(self, action: Action) -> list[Hit]:
        if isinstance(action, Delay):
            return self.delays
        if isinstance(action, Repeat):
            return self.repeats
        if isinstance(action, Rewrite):
            return self.rewrites
        return self.paces if isinstance(action, Narrow | Chop) else self.cuts


def _rank(hit: Hit) -> tuple[int, bool]:
    return PRECEDENCE.index(type(hit.action)), hit.rule.rule.is_background


def _is_too_early(action: Action, moment: Moment) -> bool:
    """A connection that has said nothing can only be broken or silenced. The rule is asked again when it speaks."""
    return moment in (Moment.CONNECTING, Moment.BEGINNING) and not isinstance(action, Break | Swallow)

from collections.abc import Sequence

from envclone.faults.edge import Delay, Moment, Swallow
from envclone.hub.delay_line import Hold
from envclone.hub.hits import ArmedRule, Encounter, Hit
from envclone.hub.link import Link
from envclone.hub.peer import Ending, Peer
from envclone.hub.sinkhole import swallow


class TcpRelay:
    """Relays bytes without reading them. To a rule, the whole connection is one exchange."""

    def __init__(self, link: Link, rules: Sequence[ArmedRule], encounter: Encounter, *, lapsed: bool = False) -> None:
        """`lapsed` says that the connection was HTTP, and that the hub lost track of it."""
        self._link = link
        self._caller = link.caller
        self._callee = link.callee
        self._rules = rules
        self._encounter = encounter
        self._lapsed = lapsed
        self._accounted_for: set[ArmedRule] = set()

    def from_caller(self, data: bytes) -> None:
        if self._rules:
            self._send_under_rules(self._callee, data)
            self._count_unjudged()
        else:
            self._callee.send(data)

    def from_callee(self, data: bytes) -> None:
        if self._rules:
            self._send_under_rules(self._caller, data)
        else:
            self._caller.send(data)

    def caller_ended(self, ending: Ending) -> None:
        self._link.end_to_callee(ending)

    def callee_ended(self, ending: Ending) -> None:
        self._caller.end(ending)

    def rule_added(self, rule: ArmedRule) -> None:
        # Nobody may be left to notice a break in a connection that is closing. If it speaks again, it is hit then.
        if any(peer.has_ended or not peer.is_listening for peer in (self._caller, self._callee)):
            return
        if hit := self._encounter.meet([rule], Moment.UNDER_WAY):
            disrupt(self._link, hit)

    def rule_removed(self, rule: ArmedRule) -> None:
        self._encounter.delays = [hit for hit in self._encounter.delays if hit.rule is not rule]

    def _send_under_rules(self, receiver: Peer, data: bytes) -> None:
        if not receiver.is_listening:
            return
        if hit := self._encounter.meet(self._rules, Moment.SENDING):
            disrupt(self._link, hit)
        else:
            receiver.send(data, self._one_way_holds())

    def _count_unjudged(self) -> None:
        if self._callee.has_ended or not self._callee.is_listening:
            return  # No request can succeed here, so none has escaped.
        for armed in self._rules:
            if armed in self._accounted_for:
                continue
            self._accounted_for.add(armed)
            if armed.is_blind_to(self._encounter.exchange) and not self._encounter.has_drawn(armed):
                if self._lapsed:
                    armed.lapsed += 1
                else:
                    armed.unread += 1

    def _one_way_holds(self) -> list[Hold]:
        """Half of each delay in each direction: once per round trip, whichever end speaks first."""
        decisions = ((hit, hit.rule.decide(self._encounter.exchange)) for hit in self._encounter.delays)
        return [Hold(hit, action.seconds / 2) for hit, action in decisions if isinstance(action, Delay)]


def disrupt(link: Link, hit: Hit) -> None:
    hit.land()
    if isinstance(hit.action, Swallow):
        swallow(link, hit)
    else:
        link.reset()

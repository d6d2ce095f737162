from collections.abc import Container, Sequence

from envclone.faults.edge import Delay, Moment, Swallow
from envclone.hub.cuts import bytes_allowed
from envclone.hub.delay_line import Hold
from envclone.hub.hits import ArmedRule, Encounter, Hit
from envclone.hub.lane import Lane
from envclone.hub.link import Link
from envclone.hub.pacing import Toward, paces
from envclone.hub.peer import Ending, Peer
from envclone.hub.sinkhole import swallow


class TcpRelay:
    """Relays bytes without reading them. To a rule, the whole connection is one exchange."""

    def __init__(
        self, link: Link, rules: Sequence[ArmedRule], encounter: Encounter, *, hides_from: Lane | None = None
    ) -> None:
        """`hides_from` is its lane, if there is reason to think that it carries requests which the hub cannot read."""
        self._link = link
        self._caller = link.caller
        self._callee = link.callee
        self._rules = rules
        self._encounter = encounter
        self._hides_from = hides_from
        self._accounted_for: set[ArmedRule] = set()
        self._owed_to_reply: dict[ArmedRule, Hold] = {}

    def from_caller(self, data: bytes) -> None:
        if self._rules:
            self._send_under_rules(self._callee, data)
            self._count_unjudged()
        else:
            self._callee.send(data)
        if (lane := self._hides_from) and self._can_reach_callee:
            lane.hidden[lane.route.edge] += 1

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
        self._encounter.forget(rule)

    def _send_under_rules(self, receiver: Peer, data: bytes) -> None:
        if not receiver.is_listening:
            return
        if hit := self._encounter.meet(self._rules, Moment.SENDING):
            disrupt(self._link, hit)
        elif receiver is self._callee:
            holds = self._one_way_holds()
            self._owed_to_reply = {hold.hit.rule: hold for hold in holds}
            receiver.send(data, holds, paces(self._encounter, Toward.CALLEE))
        else:
            allowed = bytes_allowed(self._encounter.cuts, len(data))
            receiver.send(data[:allowed], self._reply_holds(), paces(self._encounter, Toward.CALLER))
            if allowed < len(data):
                self._link.hang_up(Ending.FIN)

    @property
    def _can_reach_callee(self) -> bool:
        """Otherwise no request can succeed here, so none has escaped."""
        return self._callee.is_listening and not self._callee.has_ended

    def _count_unjudged(self) -> None:
        if not self._can_reach_callee:
            return
        for armed in self._rules:
            if armed in self._accounted_for:
                continue
            self._accounted_for.add(armed)
            if not armed.is_blind_to(self._encounter.exchange):
                continue
            if self._hides_from:
                armed.escaped += 1
            elif not self._encounter.has_drawn(armed):
                armed.unread += 1

    def _reply_holds(self) -> list[Hold]:
        """A reply gets the other half of its request's draw. Two draws would average each other's tail away."""
        owed, self._owed_to_reply = self._owed_to_reply, {}
        drawn = [owed[hit.rule] for hit in self._encounter.delays if hit.rule in owed]
        return drawn + self._one_way_holds(but=owed)

    def _one_way_holds(self, but: Container[ArmedRule] = ()) -> list[Hold]:
        """Half of each delay in each direction: once per round trip, whichever end speaks first."""
        hits = [hit for hit in self._encounter.delays if hit.rule not in but]
        decisions = ((hit, hit.rule.decide(self._encounter.exchange)) for hit in hits)
        return [Hold(hit, action.seconds / 2) for hit, action in decisions if isinstance(action, Delay)]


def disrupt(link: Link, hit: Hit) -> None:
    hit.land()
    if isinstance(hit.action, Swallow):
        swallow(link, hit)
    else:
        link.reset()

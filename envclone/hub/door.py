"""A new connection: whether it gets in, and which relay takes it."""

from collections.abc import Sequence

from envclone.faults.edge import Moment
from envclone.hub.auto import Recogniser
from envclone.hub.hits import ArmedRule
from envclone.hub.http.relay import HttpRelay
from envclone.hub.lane import Lane
from envclone.hub.link import Link
from envclone.hub.tcp import TcpRelay, disrupt


def let_in(link: Link, lane: Lane) -> None:
    route = lane.route
    refusal = link.encounter.meet(_rules_at_the_door(lane), Moment.CONNECTING) if lane.rules else None
    if refusal or not route.speaks_http:
        lane.calls[route.edge] += 1
    if refusal:
        if not route.speaks_http:
            link.encounter.meet(lane.rules, Moment.SENDING)  # The other rules draw as if it had been let in.
        link.hand_to(TcpRelay(link, (), link.encounter))
        disrupt(link, refusal)
    elif route.speaks_http:
        link.hand_to(HttpRelay(link, lane))
    elif route.protocol == "auto":
        link.hand_to(Recogniser(link, lane))
    else:
        link.hand_to(TcpRelay(link, lane.rules, link.encounter))
        link.dial()
    if link.caller.is_listening:
        link.caller.adopt()


def _rules_at_the_door(lane: Lane) -> Sequence[ArmedRule]:
    """The rules that may judge a connection before it has said anything."""
    protocol = lane.route.protocol
    if protocol == "aws":
        return ()  # Only the request tells which edge to count it under.
    if protocol == "http" or (protocol == "auto" and not lane.callee_speaks_first):
        return [armed for armed in lane.rules if armed.rule.is_certain]  # The others draw once per request.
    return lane.rules

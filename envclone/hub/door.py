"""A new connection: whether it gets in, and which relay takes it."""

from collections.abc import Sequence

from envclone.faults.edge import Moment
from envclone.hub.auto import Recogniser
from envclone.hub.hits import ArmedRule
from envclone.hub.http.relay import HttpRelay
from envclone.hub.lane import Lane
from envclone.hub.link import Link
from envclone.hub.opening import HttpOpening
from envclone.hub.tcp import TcpRelay, disrupt


def let_in(link: Link, lane: Lane) -> None:
    route = lane.route
    refusal = link.encounter.meet(_rules_at_the_door(link, lane), Moment.CONNECTING) if link.rules else None
    if refusal or not route.speaks_http:
        lane.calls[route.edge] += 1
    if refusal:
        if not route.speaks_http:
            link.encounter.meet(link.rules, Moment.SENDING)  # The other rules draw as if it had been let in.
        link.hand_to(TcpRelay(link, (), link.encounter))
        disrupt(link, refusal)
    elif route.protocol == "http":
        link.hand_to(HttpOpening(link, lane))
    elif route.protocol == "aws":
        link.hand_to(HttpRelay(link, lane))
    elif route.protocol in ("auto", "grpc"):
        link.hand_to(Recogniser(link, lane))
    else:
        link.hand_to(TcpRelay(link, link.rules, link.encounter))
        link.dial()
    if link.caller.is_listening:
        link.caller.adopt()


def _rules_at_the_door(link: Link, lane: Lane) -> Sequence[ArmedRule]:
    """The rules that may judge a connection before it has said anything."""
    protocol = lane.route.protocol
    if protocol == "aws":
        return ()  # Only the request tells which edge to count it under.
    if protocol in ("http", "grpc") or (protocol == "auto" and not lane.callee_speaks_first):
        return [armed for armed in link.rules if armed.rule.is_certain]  # The others draw once per request.
    return link.rules

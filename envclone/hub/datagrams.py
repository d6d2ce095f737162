"""The rules, for what has no connection: UDP datagrams and name lookups. Each is an exchange of its own."""

from collections.abc import Sequence

from envclone.faults.edge import Action, Delay, Exchange, Moment
from envclone.hub.hits import ArmedRule, Encounter
from envclone.hub.route import Route, service_of


def judge_datagram(route: Route, rules: Sequence[ArmedRule]) -> Action | None:
    if not rules:
        return None
    encounter = Encounter(Exchange(route.edges, Moment.DATAGRAM))
    if hit := encounter.meet(rules, Moment.DATAGRAM):
        hit.land()
        return hit.action
    round_trip = 0.0
    for hit in encounter.delays:
        if isinstance(hit.action, Delay) and hit.action.seconds > 0:
            hit.land()
            round_trip += hit.action.seconds
    return Delay(round_trip / 2) if round_trip else None


def judge_lookup(route: Route, rules: Sequence[ArmedRule]) -> Action | None:
    """A name belongs to a whole service, so a rule on any of its products covers it."""
    service = service_of(route.callee)
    edges = tuple(
        (caller, product)
        for armed in rules
        for caller, product in armed.rule.edges
        if caller == route.caller and service_of(product) == service
    )
    rules = [armed for armed in rules if armed.rule.joins(edges, route.caller_replica, None)]
    if hit := Encounter(Exchange(edges, Moment.RESOLVING)).meet(rules, Moment.RESOLVING):
        hit.land()
        return hit.action
    return None

"""What a rule would do, asked without using up any of its draws."""

from dataclasses import replace
from random import Random

from envclone.faults.edge import Action, Break, Exchange, Moment, Swallow
from envclone.hub.hits import ArmedRule


def intent(armed: ArmedRule, exchange: Exchange, moment: Moment = Moment.SENDING) -> Action | None:
    exchange = replace(exchange, moment=moment)
    return armed.rule.fault.decide(exchange, Random(0)) if armed.rule.covers(exchange) else None


def is_total(armed: ArmedRule) -> bool:
    """Whether it hits every call on its edges."""
    return armed.rule.is_certain and armed.rule.match is None


def cuts_calls_off(armed: ArmedRule, call: Exchange) -> bool:
    """Unlike a rule that only turns new calls away."""
    return isinstance(intent(armed, call, Moment.UNDER_WAY), Break)


def silencers(rules: list[ArmedRule], connection: Exchange) -> list[ArmedRule]:
    """Those under which not even a handshake or a PING gets through."""
    return [armed for armed in rules if is_total(armed) and isinstance(intent(armed, connection), Swallow)]

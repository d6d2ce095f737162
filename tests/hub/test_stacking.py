"""Faults that meet each other, or an edge profile, on one exchange."""

import time
from itertools import cycle

import pytest

from envclone.faults.bandwidth import Bandwidth
from envclone.faults.cut_stream import CutStream
from envclone.faults.duplicate import Duplicate
from envclone.faults.edge import Delay, Exchange, Moment
from envclone.faults.error import Error
from envclone.faults.latency import Latency
from envclone.faults.lose_reply import LoseReply
from envclone.faults.rule import Rule
from envclone.faults.slice import Slice
from envclone.faults.truncate import Truncate
from envclone.hub.hits import ArmedRule, Encounter
from tests.hub.messages import EVENT, GET, LAST_CHUNK, OK, STREAM_HEAD
from tests.hub.rig import EDGE, FOREVER, eventually, is_silent, passes, read, read_to_end


def armed(fault, **settings):
    return ArmedRule(Rule(fault, frozenset([EDGE]), "seed", **settings))


def meet(*rules):
    """The hit that decides the request's fate, and those that alter it."""
    encounter = Encounter(Exchange((EDGE,), is_request=True))
    return encounter.meet(rules, Moment.SENDING), encounter.repeats + encounter.cuts


@pytest.mark.parametrize("fault", [LoseReply(), Duplicate(), Truncate(0)], ids=repr)
def test_a_request_that_a_profile_fails_does_not_use_up_first(fault):
    profile, rule = armed(Error(), is_background=True), armed(fault, first=2)
    assert [meet(profile, rule)[0].rule for _ in range(5)] == [profile] * 5
    assert [meet(rule) != (None, []) for _ in range(3)] == [True, True, False]


def test_a_faults_answer_goes_before_a_profiles():
    profile, rule = armed(Error(), is_background=True), armed(Error(500), first=1)
    assert [meet(profile, rule)[0].rule for _ in range(2)] == [rule, profile]


def test_both_halves_of_a_round_trip_on_tcp_come_from_one_draw(rig):
    draws = cycle([0, 0.2, FOREVER])

    class Uneven(Latency):
        def decide(self, exchange, rng):
            return Delay(next(draws)) if exchange.moment is Moment.SENDING else None

    caller, callee = rig.wire("tcp").open()
    rig.add(Uneven(0))  # The first draw goes on picking the connection.
    start = time.monotonic()
    assert passes(caller, callee, b"ping")
    assert passes(callee, caller, b"pong")
    assert time.monotonic() - start >= 0.2


def test_a_stream_that_truncate_ended_sooner_was_not_cut_by_cut_stream(rig):
    rules = [rig.add(CutStream(ending="silent")), rig.add(Truncate(10))]
    caller, callee = rig.wire("http").open(GET)
    callee.sendall(OK)
    assert (read_to_end(caller), [rig.remove(rule) for rule in rules]) == (OK[:10], [0, 1])


def test_latency_reaches_a_stream_that_is_already_open_once_it_speaks(rig):
    caller, callee = rig.wire("http").open(GET)
    assert passes(callee, caller, STREAM_HEAD + EVENT)
    rule = rig.add(Latency(FOREVER))
    assert rig.fired(rule) == 0
    callee.sendall(EVENT)
    assert is_silent(caller)
    assert eventually(lambda: rig.fired(rule) == 1)
    assert (rig.remove(rule), read(caller, len(EVENT))) == (1, EVENT)
    assert passes(callee, caller, LAST_CHUNK)


@pytest.mark.parametrize("order", [1, -1], ids=["in order", "in reverse"])
def test_faults_that_are_lifted_one_by_one_in_mid_stream_lose_nothing(rig, order):
    faults = [Bandwidth(20_000), Slice(3), Latency(0.01), CutStream(100), Truncate(10_000)]
    rules = [rig.add(fault) for fault in faults]
    caller, callee = rig.wire("http").open(GET)
    assert passes(callee, caller, STREAM_HEAD)
    for rule in rules[::order]:
        callee.sendall(EVENT * 3)
        first = read(caller, 1)
        rig.remove(rule)
        assert first + read(caller, len(EVENT) * 3 - 1) == EVENT * 3
    assert passes(callee, caller, EVENT * 1000 + LAST_CHUNK)
    assert (passes(caller, callee, GET), passes(callee, caller, OK)) == (True, True)
    assert [rig.fired(rule) for rule in rules[1:]] == [1, 1, 0, 0]

import socket
import time

import pytest

from envclone.faults.blackhole import Blackhole
from envclone.faults.error import Error
from envclone.faults.latency import Latency
from envclone.faults.lose_reply import LoseReply
from envclone.faults.refuse import Refuse
from envclone.faults.reset import Reset
from envclone.faults.rule import Match
from tests.hub.messages import (
    CONTINUE,
    EVENT,
    GET,
    LAST_CHUNK,
    OK,
    PUT_EXPECTING,
    STREAM_HEAD,
    SWITCHED,
    UPGRADE,
    get,
    post_head,
    read_status,
)
from tests.hub.rig import EDGE, FOREVER, eventually, is_reset, is_silent, passes, read, read_to_end, turns_away

EVERY_FAULT = [Latency(FOREVER), Refuse(), Reset(), Blackhole(), Error(), LoseReply()]


@pytest.fixture
def pooled(rig):
    """The caller and the callee of a connection that has served one request."""
    caller, callee = rig.wire("http").open(GET)
    assert passes(callee, caller, OK)
    return caller, callee


@pytest.mark.parametrize("fault", EVERY_FAULT, ids=repr)
def test_an_idle_pooled_connection_is_neither_hit_nor_harmed(rig, pooled, fault):
    assert rig.remove(rig.add(fault)) == 0
    assert passes(*pooled, GET)


@pytest.mark.parametrize("fault", EVERY_FAULT, ids=repr)
def test_the_timeout_of_an_idle_connection_is_not_a_hit(rig, pooled, fault):
    rule = rig.add(fault)
    assert passes(*pooled[::-1], b"HTTP/1.1 408 Request Timeout\r\n\r\n")
    assert rig.remove(rule) == 0
    assert rig.calls() == {EDGE: 1}


@pytest.mark.parametrize("fault", [Latency(FOREVER), LoseReply()], ids=repr)
def test_a_reply_that_never_comes_is_not_a_hit(rig, fault):
    rule = rig.add(fault)
    assert turns_away(rig.route("http", []), GET)
    assert rig.remove(rule) == 0


@pytest.mark.parametrize("fault", [Latency(FOREVER), LoseReply()], ids=repr)
def test_a_rule_that_is_lifted_before_the_reply_leaves_it_alone(rig, pooled, fault):
    rule = rig.add(fault)
    assert passes(*pooled, GET)
    rig.remove(rule)
    assert passes(*pooled[::-1], OK)
    assert rig.fired(rule) == 0


def test_refuse_turns_a_new_connection_away_before_it_speaks(rig):
    rule = rig.add(Refuse())
    assert turns_away(rig.wire("http").address, b"")
    assert (rig.fired(rule), rig.calls()) == (1, {EDGE: 1})


def test_refuse_lets_a_reply_finish_and_reset_does_not(rig):
    caller, callee = rig.wire("http").open(GET)
    refuse = rig.add(Refuse())
    assert passes(callee, caller, STREAM_HEAD + EVENT)
    reset = rig.add(Reset())
    assert is_reset(caller)
    assert (rig.fired(refuse), rig.fired(reset)) == (0, 1)


def test_a_blackhole_is_a_read_timeout_and_the_callee_sees_nothing(rig, pooled):
    caller, callee = pooled
    rule = rig.add(Blackhole())
    caller.sendall(GET)
    assert eventually(lambda: rig.fired(rule) == 1)
    assert is_silent(caller)
    rig.remove(rule)
    assert is_reset(caller)
    assert is_reset(callee)


def test_a_blackhole_stalls_a_stream_but_only_if_it_speaks(rig):
    caller, callee = rig.wire("http").open(GET)
    assert passes(callee, caller, STREAM_HEAD)
    assert rig.remove(rig.add(Blackhole())) == 0
    assert passes(callee, caller, EVENT)
    rule = rig.add(Blackhole())
    callee.sendall(EVENT)
    assert eventually(lambda: rig.fired(rule) == 1)
    rig.remove(rule)
    assert is_reset(caller)


def test_callers_that_give_up_on_a_blackhole_are_not_kept(rig, monkeypatch):
    monkeypatch.setattr("envclone.hub.sinkhole.ABANDONED_AFTER_SECONDS", 0.01)
    rule = rig.add(Blackhole())
    with rig.wire("http").connect() as caller:
        caller.sendall(GET)
    assert eventually(lambda: rig.fired(rule) == 1 and rig.open_links() == 0)


def test_latency_holds_the_reply_and_lets_go_when_lifted(rig, pooled):
    caller, callee = pooled
    rule = rig.add(Latency(FOREVER))
    assert passes(caller, callee, GET)
    callee.sendall(OK)
    callee.close()
    assert eventually(lambda: rig.fired(rule) == 1)
    assert is_silent(caller)
    rig.remove(rule)
    assert read_to_end(caller) == OK


def test_delays_add_and_apply_to_an_injected_error(rig, pooled):
    rules = [rig.add(Latency(0.1)), rig.add(Error(500)), rig.add(Latency(0.2))]
    start = time.monotonic()
    pooled[0].sendall(GET)
    assert read_status(pooled[0]) == 500
    assert time.monotonic() - start >= 0.3
    assert [rig.remove(rule) for rule in rules] == [1, 1, 1]


def test_a_delayed_upgrade_and_its_tunnel_are_one_hit(rig):
    rule = rig.add(Latency(0.1), first=1, match=Match(path="/live"))
    caller, callee = rig.wire("http").open(UPGRADE)
    assert passes(callee, caller, SWITCHED)
    start = time.monotonic()
    assert passes(caller, callee, b"ping")
    assert passes(callee, caller, b"pong")
    assert time.monotonic() - start >= 0.1
    assert rig.remove(rule) == 1


ANSWERED = {
    "GET": (GET, "GET"),
    "HEAD": (GET.replace(b"GET", b"HEAD"), "HEAD"),
    "a large body": (post_head(8 << 20) + bytes(8 << 20), "POST"),
    "an upgrade": (UPGRADE, "GET"),
}


@pytest.mark.parametrize(("sent", "method"), ANSWERED.values(), ids=ANSWERED.keys())
def test_an_error_hides_the_request_and_keeps_the_connection(rig, pooled, sent, method):
    caller, callee = pooled
    rule = rig.add(Error(429))
    caller.sendall(sent)
    assert read_status(caller, method) == 429
    assert rig.remove(rule) == 1
    assert passes(caller, callee, get("/next"))
    assert passes(callee, caller, OK)


CLOSED_AFTER_ERROR = {
    "HTTP/1.0": b"GET / HTTP/1.0\r\n\r\n",
    "Connection: close": GET[:-2] + b"Connection: close\r\n\r\n",
    "a body that awaits permission": PUT_EXPECTING,
}


@pytest.mark.parametrize("sent", CLOSED_AFTER_ERROR.values(), ids=CLOSED_AFTER_ERROR.keys())
def test_an_error_ends_a_connection_that_cannot_go_on(rig, pooled, sent):
    caller, callee = pooled
    rig.add(Error())
    caller.sendall(sent)
    assert read_status(caller) == 503
    assert (read_to_end(caller), read_to_end(callee)) == (b"", b"")


def test_an_error_waits_for_its_turn_in_a_pipeline(rig, pooled):
    caller, callee = pooled
    rig.add(Error(), match=Match(path="/bad"))
    caller.sendall(get("/1") + get("/bad") + get("/2"))
    caller.shutdown(socket.SHUT_WR)
    for path in ("/1", "/2"):
        assert read(callee, len(get(path))) == get(path)
        callee.sendall(OK)
    assert [read_status(caller) for _ in range(3)] == [200, 503, 200]
    assert read_to_end(callee) == b""


def test_lose_reply_waits_until_the_callee_has_finished(rig, pooled):
    caller, callee = pooled
    rule = rig.add(LoseReply())
    assert passes(caller, callee, PUT_EXPECTING)
    assert passes(callee, caller, CONTINUE)
    assert passes(caller, callee, b"body")
    callee.sendall(STREAM_HEAD + EVENT)
    assert is_silent(caller)
    callee.sendall(LAST_CHUNK)
    assert is_reset(caller)
    assert read_to_end(callee) == b""
    assert rig.remove(rule) == 1


@pytest.mark.parametrize("lifted", [True, False], ids=["the rule is lifted", "the callee closes"])
def test_a_reply_that_was_partly_lost_ends_in_a_reset(rig, pooled, lifted):
    caller, callee = pooled
    rule = rig.add(LoseReply())
    assert passes(caller, callee, GET)
    callee.sendall(b"HTTP/1.1 200 OK\r\n\r\nand so on")
    assert eventually(lambda: rig.fired(rule) == 1)
    if lifted:
        rig.remove(rule)
    else:
        callee.close()
    assert is_reset(caller)


def test_only_the_fault_that_took_effect_has_fired(rig, pooled):
    rules = [rig.add(fault) for fault in (LoseReply(), Error(), Latency(1), Reset())]
    pooled[0].sendall(GET)
    assert is_reset(pooled[0])
    assert [rig.remove(rule) for rule in rules] == [0, 0, 0, 1]

"""Replies that break the rules of HTTP, and connections that a fault cannot look into."""

import socket

import pytest

from envclone.faults.error import Error
from envclone.faults.latency import Latency
from envclone.faults.lose_reply import LoseReply
from envclone.faults.refuse import Refuse
from envclone.faults.rule import Match
from envclone.hub.peer import Peer
from tests.hub.messages import GET, OK, SWITCHED, UPGRADE, read_status
from tests.hub.rig import EDGE, Rig, is_reset, passes, read, read_to_end
from tests.hub.tunnel.rig import RemoteRig

UNREADABLE = OK.replace(b"\r\n\r\n", b"\r\nX Odd: 1\r\n\r\n")
WITH_SURPLUS = {
    "a line break": OK + b"\r\n",
    "a body after 204": b"HTTP/1.1 204 No Content\r\nContent-Length: 2\r\n\r\n{}",
}
TUNNEL = b"HTTP/1.1 200 OK\r\n\r\n"
TLS = b"\x16\x03\x01"


def answered(rig, reply, request=GET):
    caller, callee = rig.wire("auto").open(request)
    assert passes(callee, caller, reply)
    return caller, callee


def unjudged(rig, rule):
    return rig.call(rig.hub.unjudged, rule)


@pytest.mark.parametrize("reply", WITH_SURPLUS.values(), ids=WITH_SURPLUS)
def test_surplus_leaves_with_its_reply_and_the_next_request_is_still_hit(rig, reply, monkeypatch):
    writes, send = [], Peer.send
    monkeypatch.setattr(Peer, "send", lambda peer, data, *rest: (writes.append(data), send(peer, data, *rest)))
    caller, _ = answered(rig, reply)
    assert writes == [GET, reply]
    rule = rig.add(Error(503))
    caller.sendall(GET)
    assert (read_status(caller), rig.calls(), unjudged(rig, rule)) == (503, {EDGE: 2}, (0, 0))


def test_blank_lines_between_replies_do_not_end_http(rig):
    caller, callee = answered(rig, OK)
    assert passes(callee, caller, b"\r\n")
    assert passes(caller, callee, GET)
    assert passes(callee, caller, b"\r\n" + OK)
    rig.add(Error(503))
    caller.sendall(GET)
    assert (read_status(caller), rig.calls()) == (503, {EDGE: 3})


@pytest.mark.parametrize("make_rig", [Rig, RemoteRig])
def test_a_connection_that_fell_out_of_http_counts_once_for_each_rule_that_needs_requests(make_rig):
    with make_rig() as rig:
        caller, callee = answered(rig, UNREADABLE)
        rules = [rig.add(Error()), rig.add(Refuse(), match=Match(path="/")), rig.add(Latency(0))]
        assert unjudged(rig, rules[0]) == (0, 0)
        assert passes(caller, callee, GET)
        assert passes(caller, callee, GET)
        rig.remove(rules[0])
        assert [unjudged(rig, rule) for rule in rules] == [(1, 0), (1, 0), (0, 0)]


PLAIN = {
    "TLS on an http edge": ("http", TLS, TLS, True),
    "TLS on a gRPC edge": ("grpc", TLS, TLS, True),
    "TLS where nothing is declared": ("auto", TLS, TLS, True),
    "an upgrade to HTTP/2": ("http", UPGRADE.replace(b"chat", b"h2c"), SWITCHED, True),
    "a WebSocket": ("http", UPGRADE.replace(b"chat", b"websocket"), SWITCHED, False),
    "a tunnel through a proxy": ("http", b"CONNECT a.test:443 HTTP/1.1\r\nHost: a.test\r\n\r\n", TUNNEL, False),
    "Redis where nothing is declared": ("auto", b"*1\r\n$4\r\nPING\r\n", b"+PONG\r\n", False),
}


@pytest.mark.parametrize(("protocol", "first", "reply", "may_hide"), PLAIN.values(), ids=PLAIN.keys())
def test_a_connection_that_may_hide_requests_is_told_from_one_that_has_none(rig, protocol, first, reply, may_hide):
    caller, callee = rig.wire(protocol).open(first)
    assert passes(callee, caller, reply)
    rule, before = rig.add(Error()), rig.call(rig.hub.hidden)
    assert passes(caller, callee, b"more")
    assert unjudged(rig, rule) == ((1, 0) if may_hide else (0, 1))
    assert (rig.call(rig.hub.hidden) != before) == may_hide


def test_nothing_escapes_on_a_connection_that_the_callee_has_closed(rig):
    caller, callee = answered(rig, UNREADABLE)
    callee.shutdown(socket.SHUT_WR)
    assert read_to_end(caller) == b""
    rule = rig.add(Error())
    assert passes(caller, callee, GET)
    assert unjudged(rig, rule) == (0, 0)


def test_an_unreadable_reply_can_be_lost(rig):
    caller, callee = answered(rig, OK)
    rule = rig.add(LoseReply())
    caller.sendall(GET)
    assert read(callee, len(GET)) == GET
    callee.sendall(UNREADABLE)
    assert (is_reset(caller), rig.fired(rule)) == (True, 1)

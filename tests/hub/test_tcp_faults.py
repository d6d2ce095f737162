"""Faults on whole connections: a tcp route, and whatever on an http route is not HTTP."""

import pytest

from envclone.faults.blackhole import Blackhole
from envclone.faults.error import Error
from envclone.faults.latency import Latency
from envclone.faults.lose_reply import LoseReply
from envclone.faults.refuse import Refuse
from envclone.faults.reset import Reset
from tests.hub.messages import SWITCHED, UPGRADE
from tests.hub.rig import EDGE, FOREVER, eventually, is_reset, is_silent, passes, read, turns_away

PLAIN_CONNECTIONS = ["tcp", "not HTTP", "upgraded"]


@pytest.fixture(params=PLAIN_CONNECTIONS)
def ends(request, rig):
    return open_ends(rig, request.param)


def open_ends(rig, kind):
    """The caller and the callee of a connection that is open before any fault begins."""
    if kind != "upgraded":
        return rig.wire("tcp" if kind == "tcp" else "http").open()
    caller, callee = rig.wire("http").open(UPGRADE)
    assert passes(callee, caller, SWITCHED)
    return caller, callee


@pytest.mark.parametrize("fault", [Reset(), Refuse()], ids=repr)
def test_an_open_connection_is_broken_at_both_ends(rig, ends, fault):
    rule = rig.add(fault)
    assert all(map(is_reset, ends))
    assert rig.remove(rule) == 1


@pytest.mark.parametrize("order", [1, -1], ids=["to the callee", "to the caller"])
def test_latency_reaches_an_open_connection_and_lets_go_when_lifted(rig, ends, order):
    sender, receiver = ends[::order]
    rule = rig.add(Latency(FOREVER))
    sender.sendall(b"late")
    sender.close()
    assert eventually(lambda: rig.fired(rule) == 1)
    assert is_silent(receiver)
    assert rig.remove(rule) == 1
    assert read(receiver, 5) == b"late"


@pytest.mark.parametrize("fault", [Latency(FOREVER), Blackhole()], ids=repr)
def test_an_idle_connection_is_neither_hit_nor_harmed(rig, ends, fault):
    assert rig.remove(rig.add(fault)) == 0
    assert passes(*ends, b"still here")


@pytest.mark.parametrize("fault", [Error(), LoseReply(), Latency(0)], ids=repr)
def test_a_fault_that_can_do_nothing_does_not_fire(rig, ends, fault):
    rule = rig.add(fault)
    assert passes(*ends, b"untouched")
    assert rig.remove(rule) == 0


def test_idle_connections_do_not_use_up_first(rig):
    wire = rig.wire("tcp")
    (idle, idle_callee), (busy, _) = wire.open(), wire.open()
    rule = rig.add(Blackhole(), first=1)
    busy.sendall(b"lost")
    assert eventually(lambda: rig.fired(rule) == 1)
    assert passes(idle, idle_callee, b"spared")


def test_a_connection_is_broken_only_once(rig):
    rig.wire("tcp").open()
    first = rig.add(Reset())
    assert (rig.fired(first), rig.fired(rig.add(Refuse()))) == (1, 0)


def test_refuse_keeps_the_connection_from_the_callee(rig):
    wire = rig.wire("tcp")
    rule = rig.add(Refuse())
    assert turns_away(wire.address, b"")
    assert is_silent(wire.server)
    assert rig.remove(rule) == 1
    wire.open()
    assert rig.calls() == {EDGE: 2}


def test_reset_lets_the_caller_connect_and_breaks_on_first_use(rig):
    wire = rig.wire("tcp")
    rule = rig.add(Reset())
    caller, callee = wire.connect(), wire.accept()
    assert rig.fired(rule) == 0
    caller.sendall(b"hello")
    assert is_reset(caller)
    assert is_reset(callee)
    assert rig.remove(rule) == 1


def test_a_blackhole_hides_the_callees_close(rig):
    caller, callee = rig.wire("tcp").open()
    rule = rig.add(Blackhole())
    caller.sendall(b"lost")
    assert eventually(lambda: rig.fired(rule) == 1)
    callee.close()
    assert is_silent(caller)


def test_a_stalled_connection_holds_up_no_other(rig):
    wire = rig.wire("tcp")
    stalled, _ = wire.open()
    rule = rig.add(Latency(FOREVER), first=1)
    stalled.sendall(b"late")
    assert eventually(lambda: rig.fired(rule) == 1)
    assert passes(*wire.open(), b"prompt")

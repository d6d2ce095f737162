import socket

import pytest

from envclone.faults.blackhole import Blackhole
from envclone.faults.partition import Partition
from envclone.faults.rule import Match
from tests.hub.messages import GET, OK, SWITCHED, UPGRADE, get
from tests.hub.rig import EDGE, eventually, is_reset, is_silent, passes, read_to_end

OPEN = {
    "plain": ("tcp", b"hello", b""),
    "a request under way": ("http", GET, b""),
    "an idle pool": ("http", GET, OK),
    "an idle AWS pool": ("aws", GET, OK),
    "a WebSocket": ("auto", UPGRADE, SWITCHED),
    "a protocol that is not yet known": ("auto", b"", b""),
}


@pytest.mark.parametrize(("protocol", "sent", "answered"), OPEN.values(), ids=OPEN.keys())
def test_an_open_connection_is_reset_at_both_ends(rig, protocol, sent, answered):
    caller, callee = rig.wire(protocol).open(sent)
    assert passes(callee, caller, answered)
    rule = rig.add(Partition())
    assert (is_reset(caller), is_reset(callee), rig.remove(rule)) == (True, True, 1)


@pytest.mark.parametrize("protocol", ["tcp", "http", "auto", "aws"])
def test_a_new_connection_meets_silence_and_is_reset_on_healing(rig, protocol):
    wire = rig.wire(protocol)
    rule = rig.add(Partition())
    caller = wire.connect()
    caller.sendall(GET)
    assert eventually(lambda: rig.fired(rule) == 1)
    assert is_silent(caller)
    assert protocol == "aws" or is_silent(wire.server)
    assert (rig.remove(rule), is_reset(caller), rig.calls()) == (1, True, {EDGE: 1})
    assert eventually(lambda: rig.open_links() == 0)
    assert protocol == "aws" or wire.open(GET)


def test_it_breaks_a_connection_that_another_fault_has_silenced(rig):
    caller, _ = rig.wire("tcp").open()
    blackhole = rig.add(Blackhole())
    caller.sendall(b"lost")
    assert eventually(lambda: rig.fired(blackhole) == 1)
    rule = rig.add(Partition())
    assert (is_reset(caller), rig.remove(rule)) == (True, 1)


def test_a_caller_that_waits_counts_but_not_a_connection_that_the_callee_has_closed(rig):
    wire = rig.wire("tcp")
    (waiting, busy), (pooled, gone) = wire.open(), wire.open()
    waiting.shutdown(socket.SHUT_WR)
    gone.close()
    assert read_to_end(busy) == read_to_end(pooled) == b""
    rule = rig.add(Partition())
    assert (is_reset(waiting), rig.remove(rule)) == (True, 1)


@pytest.mark.parametrize("protocol", ["tcp", "auto"])
def test_each_open_connection_gets_one_draw(rig, protocol):
    wire = rig.wire(protocol)
    pairs = [wire.open() for _ in range(20)]
    rule = rig.add(Partition(), probability=0.5)
    broken = rig.fired(rule)

    def survives(caller, callee):
        try:
            return passes(caller, callee, b"again")
        except ConnectionError:
            return False

    assert 0 < [survives(*pair) for pair in pairs].count(False) == broken == rig.remove(rule) < 20


def test_with_a_match_it_cuts_only_those_requests(rig):
    wire = rig.wire("http")
    (cut, _), (spared, callee) = wire.open(get("/a")), wire.open(get("/b"))
    rule = rig.add(Partition(), match=Match(path="/a"))
    assert (is_reset(cut), passes(callee, spared, OK), rig.remove(rule)) == (True, True, 1)

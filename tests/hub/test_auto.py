"""An edge with no declared protocol."""

import select
from random import Random

import pytest

from envclone.faults.error import Error
from envclone.faults.latency import Latency
from envclone.faults.refuse import Refuse
from envclone.faults.reset import Reset
from envclone.hub import auto
from envclone.hub.auto import is_http
from tests.hub.messages import GET, OK, read_status
from tests.hub.rig import EDGE, FOREVER, PATIENCE, is_reset, is_silent, passes, read, read_to_end, turns_away
from tests.hub.test_rules import status

NOT_HTTP = {
    "Redis": b"*1\r\n$4\r\nPING\r\n",
    "an inline Redis command": b"GET key\r\n",
    "one with a bare line feed": b"SET key H\n",
    "a word with no line break": b"PING",
    "TLS": b"\x16\x03\x01",
    "a request line before nonsense": b"GET / HTTP/1.1\r\nno colon\r\n\r\n",
}


@pytest.fixture
def patient(monkeypatch):
    """What passes cannot have done so by waiting."""
    monkeypatch.setattr(auto, "FIRST_LINE_SECONDS", FOREVER)
    monkeypatch.setattr(auto, "SILENT_CALLER_SECONDS", FOREVER)


@pytest.mark.parametrize("first_bytes", NOT_HTTP.values(), ids=NOT_HTTP.keys())
def test_other_protocols_pass_at_once_and_count_once(rig, patient, first_bytes):
    rule = rig.add(Error())
    caller, callee = rig.wire("auto").open(first_bytes)
    assert passes(caller, callee, GET)
    assert passes(callee, caller, OK)
    assert (rig.calls(), rig.remove(rule)) == ({EDGE: 1}, 0)


def test_no_part_of_a_request_line_is_taken_for_another_protocol():
    line = b"OPTIONS /a?b=c HTTP/1.1\r\n"
    assert [is_http(line[:size]) for size in range(1, len(line) + 1)] == [None] * (len(line) - 1) + [True]
    assert is_http(b"BREW /pot HTTP/1.1\r\n")


def test_requests_are_counted_and_faulted_one_by_one_though_the_first_is_split(rig, patient):
    rule = rig.add(Error(), first=2)
    wire = rig.wire("auto")
    caller = wire.connect()
    for piece in (GET[:2], GET[2:9]):
        caller.sendall(piece)
        assert is_silent(caller)
    assert [caller.sendall(data) or read_status(caller) for data in (GET[9:], GET)] == [503, 503]
    assert is_silent(wire.server)
    caller.sendall(GET)
    assert read(wire.accept(), len(GET)) == GET
    assert (rig.calls(), rig.remove(rule)) == ({EDGE: 3}, 2)


def test_a_callee_that_speaks_first_is_dialled_at_once(rig, patient):
    rig.add(Latency(0.001))
    wire = rig.wire("auto")
    caller, callee = wire.connect(), wire.accept()
    assert passes(callee, caller, b"220 ready\r\n")
    rig.add(Error())
    assert passes(caller, callee, GET)
    caller, callee = wire.connect(), wire.accept()
    assert passes(callee, caller, b"220 ready\r\n")
    assert rig.calls() == {EDGE: 2}


def test_a_silent_caller_is_judged_as_a_connection(rig):
    rule = rig.add(Refuse(), first=1)
    wire = rig.wire("auto")
    assert turns_away(wire.address, b"")
    assert is_silent(wire.server)
    caller, callee = wire.connect(), wire.accept()
    assert passes(callee, caller, b"220 ready\r\n")
    assert (rig.calls(), rig.remove(rule)) == ({EDGE: 2}, 1)


def test_what_only_began_like_http_is_delivered_in_the_end(rig, monkeypatch):
    wire = rig.wire("auto")
    with wire.connect() as caller:
        caller.sendall(b"GET")
    assert read_to_end(wire.accept()) == b"GET"
    monkeypatch.setattr(auto, "FIRST_LINE_SECONDS", 0.01)
    wire.open(b"G")


def test_an_idle_connection_is_hit_as_what_it_turned_out_to_be(rig):
    wire = rig.wire("auto")
    plain, _ = wire.open(b"hello")
    pooled, callee = wire.open(GET)
    assert passes(callee, pooled, OK)
    rule = rig.add(Reset())
    assert (is_reset(plain), is_silent(pooled), rig.remove(rule)) == (True, True, 1)


@pytest.mark.parametrize("fault", [Refuse(), Reset()], ids=repr)
@pytest.mark.parametrize("declared", ["http", "tcp"])
def test_the_same_seed_picks_the_same_traffic_as_on_a_declared_edge(rig, echo, declared, fault):
    def picks(protocol):
        edge = (protocol, "stock.api")
        address = rig.route(protocol, [echo.server_address], edge)
        rules = [rig.add(fault, edge, probability=0.4), rig.add(Error(), edge, "other", probability=0.4)]
        seen = [status(address) if declared == "http" else turns_away(address, b"?\r\n\r\n") for _ in range(30)]
        return seen, [rig.remove(rule) for rule in rules], rig.calls()[edge]

    expected = picks(declared)
    assert 0 < expected[1][0] < 30
    assert picks("auto") == expected


def test_a_draw_on_a_silent_connection_stands_for_its_first_request(rig):
    def survives(wire):
        try:
            caller = wire.connect()
        except ConnectionResetError:
            return False
        [first_to_hear] = select.select([caller, wire.server], [], [], PATIENCE)[0]
        return first_to_hear is wire.server and passes(caller, wire.accept(), GET)

    rule = rig.add(Refuse(), probability=0.5)
    wire = rig.wire("auto")
    chance = Random("seed")
    expected = [chance.random() >= 0.5 for _ in range(4)]
    assert [survives(wire) for _ in expected] == expected
    assert 0 < rig.remove(rule) == expected.count(False) < 4

"""`bandwidth` and `slice`: first on a clock of the test's own, then on sockets."""

import socket
import time
from contextlib import suppress

import httpx
import pytest

from envclone.faults.bandwidth import Bandwidth
from envclone.faults.edge import Delay, Exchange, Moment
from envclone.faults.rule import Match, Rule
from envclone.faults.slice import Slice
from envclone.hub.delay_line import DelayLine, Hold, Parcel
from envclone.hub.hits import ArmedRule, Encounter, Hit
from envclone.hub.pacing import Toward, paces
from tests.hub.messages import GET
from tests.hub.rig import EDGE, FOREVER, eventually, is_silent, passes, read, read_to_end

OTHER = ("billing", "stock.api")
CRAWL = {"bandwidth": Bandwidth(1), "slice": Slice(1, FOREVER)}


def armed(fault):
    return ArmedRule(Rule(fault, frozenset([EDGE, OTHER]), "seed"))


def line_of(rules, size, edge=EDGE, toward=Toward.CALLER, holds=()):
    encounter, line = Encounter(Exchange((edge,))), DelayLine()
    encounter.meet(rules, Moment.SENDING)
    line.add(Parcel(bytes(size), 0.0, holds, paces(encounter, toward)))
    return line


def drain(*lines, lateness=0.0):
    """For each line, the time and size of every piece."""
    now, pieces = 0.0, [[] for _ in lines]
    while dues := [line.next_due for line in lines if line.size]:
        now = max(now, min(dues) + lateness * (min(dues) > 0))
        for line, taken in zip(lines, pieces, strict=True):
            while data := line.take_due(now):
                taken.append((now, len(data)))
    return pieces


@pytest.mark.parametrize("lateness", [0, 0.005])
def test_bandwidth_is_steady_and_late_timers_cost_none_of_it(lateness):
    (pieces,) = drain(line_of([armed(Bandwidth(1000))], 5000), lateness=lateness)
    assert (pieces[-1][0], {size for _, size in pieces}) == (pytest.approx(5 + lateness), {20})


def test_an_edge_shares_its_link_fairly_and_other_edges_and_directions_have_their_own():
    rules = [armed(Bandwidth(1000))]
    lines = [line_of(rules, 1000), line_of(rules, 1000), line_of(rules, 1000, OTHER)]
    ends = [pieces[-1][0] for pieces in drain(*lines, line_of(rules, 1000, toward=Toward.CALLEE))]
    assert ends == pytest.approx([2, 2, 1, 1], abs=0.03)


def test_a_closed_connection_gives_up_its_turn():
    rules = [armed(Bandwidth(1))]
    for _ in range(100):
        line = line_of(rules, 10)
        line.take_due(0)
        line.clear()
    assert drain(line_of(rules, 1)) == [[(1, 1)]]


def test_delay_and_bandwidth_add_and_the_bytes_in_flight_do_not_fill_the_queue():
    rule = armed(Bandwidth(1_000_000))
    line = line_of([rule], 1_000_000, holds=[Hold(Hit(rule, Delay(2)), 2)])
    assert (line.is_full, line_of([rule], 1_000_000).is_full) == (False, True)
    assert drain(line)[0][-1][0] == pytest.approx(3)


@pytest.mark.parametrize(
    ("fault", "size", "sizes"),
    [(Slice(4), 10, [4, 4, 2]), (Slice(), 7, [1] * 7), (Slice(), 80, [10] * 8), (Slice(), 12800, [128] * 100)],
)
def test_slices_have_their_size_and_a_gap(fault, size, sizes):
    rule = armed(fault)
    (pieces,) = drain(line_of([rule], size))
    assert ([size for _, size in pieces], rule.fired) == (sizes, 1)
    assert pieces[-1][0] == pytest.approx((len(sizes) - 1) * 0.001)


@pytest.mark.parametrize("fault", [Bandwidth(1e9), Slice(100)], ids=repr)
def test_what_passes_at_once_and_whole_has_not_fired(fault):
    rule = armed(fault)
    assert (drain(line_of([rule], 100)), rule.fired) == ([[(0, 100)]], 0)


def test_bandwidth_slows_both_directions_of_a_real_request_that_it_matches(rig, echo):
    body = bytes(range(250)) * 40
    with httpx.Client(base_url=rig.url(echo.server_address)) as client:
        rule = rig.add(Bandwidth(50_000), match=Match(path="/slow"))
        assert client.post("/other", content=body).content == body
        started = time.monotonic()
        assert client.post("/slow", content=body).content == body
        assert time.monotonic() - started >= 0.4
    assert rig.remove(rule) == 1


@pytest.mark.parametrize("protocol", ["tcp", "auto"])
@pytest.mark.parametrize("fault", CRAWL.values(), ids=CRAWL)
def test_an_open_connection_crawls_until_the_fault_is_lifted(rig, protocol, fault):
    caller, callee = rig.wire(protocol).open()
    assert rig.remove(rig.add(fault)) == 0
    rule, data = rig.add(fault), bytes(range(256)) * 100
    callee.sendall(data)
    callee.shutdown(socket.SHUT_WR)
    assert eventually(lambda: rig.fired(rule))
    early = b"" if is_silent(caller) else caller.recv(len(data))
    assert (len(early) < 100, rig.remove(rule)) == (True, 1)
    assert early + read_to_end(caller) == data
    assert passes(caller, callee, data)


@pytest.mark.parametrize("fault", CRAWL.values(), ids=CRAWL)
def test_a_download_under_way_is_slowed_and_its_sender_is_held_back(rig, fault):
    caller, callee = rig.wire("http").open(GET)
    assert passes(callee, caller, b"HTTP/1.1 200 OK\r\nContent-Length: 1000000000\r\n\r\n")
    rule, sent = rig.add(fault), 0
    callee.settimeout(0.3)
    with suppress(TimeoutError):
        while sent < 32 << 20:
            sent += callee.send(bytes(1 << 16))
    assert rig.call(lambda: sum(link.caller._line.size for link in rig.hub._links)) < 1 << 20
    assert (sent < 32 << 20, rig.remove(rule)) == (True, 1)
    assert read(caller, sent) == bytes(sent)

"""What no window or length bounds has a limit of its own."""

import gzip
from contextlib import suppress

import pytest

from envclone.faults.blackhole import Blackhole
from envclone.faults.latency import Latency
from envclone.faults.rule import Match
from envclone.hub.http2 import frames, relay, side
from envclone.hub.http2.frames import Frame
from envclone.hub.rewriting import wrapping
from tests.hub.http2.bare import REQUEST, connect
from tests.hub.rig import FOREVER, eventually, read_to_end

FLOODS = {
    "empty data": lambda callee: Frame(frames.DATA, 0, 1, b""),
    "single bytes": lambda callee: Frame(frames.DATA, 0, 1, b"x"),
    "headers": lambda callee: callee.head(1, [(":status", "103"), ("link", "x" * 200)]),
}


@pytest.mark.parametrize("flood", FLOODS.values(), ids=FLOODS.keys())
def test_frames_that_take_little_window_do_not_pile_up_behind_a_delay(rig, monkeypatch, flood):
    monkeypatch.setattr(side, "MAX_HELD_BYTES" if flood is FLOODS["single bytes"] else "MAX_UNMETERED_BYTES", 20_000)
    caller, callee = connect(rig)
    rig.add(Latency(FOREVER))
    caller.send(caller.head(1, REQUEST))
    callee.next(frames.HEADERS)
    callee.send(*(flood(callee) for _ in range(100)))
    assert eventually(lambda: rig.open_links() == 0)


def test_those_that_have_been_passed_on_no_longer_count(rig, monkeypatch):
    monkeypatch.setattr(side, "MAX_UNMETERED_BYTES", 1000)
    caller, callee = connect(rig)
    rig.add(Latency(0.001))
    caller.send(caller.head(1, REQUEST))
    callee.next(frames.HEADERS)
    for _ in range(10):
        callee.send(FLOODS["headers"](callee))
        assert caller.next_headers()[":status"] == "103"


EXCESSES = {
    "settings that nobody acknowledges": [frames.settings_frame([])] * (side.MOST_UNACKNOWLEDGED + 1),
    "settings in a frame that is too large": [frames.settings_frame([(3, 1)] * 3000)],
    "a block of headers that is too large": list(
        frames.header_frames(1, bytes(side.MAX_HEADER_BYTES + 1), is_last=True)
    ),
}


@pytest.mark.parametrize("sent", EXCESSES.values(), ids=EXCESSES.keys())
def test_an_excess_ends_the_connection(rig, sent):
    caller, _ = connect(rig)
    with suppress(ConnectionError):
        caller.send(*sent)
        read_to_end(caller.sock)
    assert eventually(lambda: rig.open_links() == 0)


def test_calls_past_the_limit_are_refused_and_the_others_stay(rig, monkeypatch):
    monkeypatch.setattr(relay, "MOST_CALLS", 2)
    caller, _ = connect(rig)
    rule = rig.add(Blackhole(), match=Match(operation="Get"))
    caller.send(*(caller.head(stream, REQUEST) for stream in (1, 3, 5)))
    assert caller.next(frames.RST_STREAM) == frames.numbered(frames.RST_STREAM, 5, frames.REFUSED_STREAM)
    assert (rig.fired(rule), rig.open_links()) == (2, 1)


def test_a_body_of_countless_gzip_members_is_not_read():
    member = gzip.compress(b"x")
    assert wrapping.Decoder(b"gzip").decode(member * 5000) == b"x" * 5000
    with pytest.raises(wrapping.UnreadableError):
        wrapping.Decoder(b"gzip").decode(member * (wrapping.MOST_MEMBERS + 2))

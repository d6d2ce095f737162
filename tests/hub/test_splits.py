"""Where the network happens to cut a stream changes nothing."""

import asyncio
from collections import Counter
from itertools import pairwise
from random import Random

import pytest

from envclone.faults.edge import Exchange
from envclone.faults.error import Error
from envclone.faults.rule import Match, Rule
from envclone.hub.backends import Backends
from envclone.hub.hits import ArmedRule, Encounter
from envclone.hub.http.relay import HttpRelay
from envclone.hub.lane import Lane
from envclone.hub.route import Route
from envclone.hub.watch.operations import Operations
from envclone.hub.watch.recorder import Recorder
from envclone.hub.watch.records import read_recording
from envclone.hub.watch.tap import Tap
from tests.hub.messages import GET, OK, post_head
from tests.hub.rig import EDGE
from tests.hub.test_invisible import CHUNKED_POST, CONVERSATIONS, NOT_HTTP, ODD_CHUNKS

SHORT = [turns for turns in CONVERSATIONS.values() if len(turns[0]) < 1000]


class RecordingPeer:
    """Sockets would join the pieces again, so these tests hand them to the relay directly."""

    has_ended = congested = False
    started = is_listening = True

    def __init__(self):
        self.received = b""

    def send(self, data, holds=(), paces=()):
        self.received += data

    def set_relay_full(self, full):
        pass


class RecordingLink:
    trail = None

    def __init__(self, protocol, rules=()):
        self.encounter = Encounter(Exchange(()))
        self.caller, self.callee = RecordingPeer(), RecordingPeer()
        self.to_callee = self.callee.send
        self.calls = Counter()
        route = Route(*EDGE, protocol)
        self.tap = Tap(Recorder(), route)
        self.tap.recorder.watch([EDGE])
        self.rules = list(rules)
        self.relay = HttpRelay(self, Lane(route, Backends(), [], self.calls, {}, Operations().on(EDGE), Counter()))

    def hand_to(self, relay):
        self.relay = relay

    def dial(self):
        pass


def play(turns, rng, *link_settings):
    async def on_a_loop():
        link = RecordingLink(*link_settings)
        for index, turn in enumerate(turns):
            density = rng.choice([0.02, 0.2, 1])
            cuts = [0, *(cut for cut in range(1, len(turn)) if rng.random() < density), len(turn)]
            for start, end in pairwise(cuts if turn else []):
                (link.relay.from_callee if index % 2 else link.relay.from_caller)(turn[start:end])
        return link

    return asyncio.run(on_a_loop())


@pytest.mark.parametrize("protocol", ["http", "aws"])
def test_any_split_relays_the_same_bytes_and_counts_the_same_requests(protocol):
    for seed in range(100):
        rng = Random(seed)
        turns = [turn for conversation in rng.choices(SHORT, k=5) for turn in conversation]
        link = play(turns, rng, protocol)
        assert (link.callee.received, link.caller.received) == (b"".join(turns[::2]), b"".join(turns[1::2])), seed
        assert link.calls == {EDGE: 5}, seed


def test_any_split_records_the_same():
    def recorded(link):
        return list(map(vars, read_recording(link.tap.recorder.take(only_backlog=False)).records))

    for seed in range(100):
        turns = Random(seed).choice(SHORT)
        one, other = (recorded(play(turns, Random(seed + offset), "http")) for offset in (0, 1))
        assert (one, len(one)) == (other, 1), seed


def test_any_split_of_other_protocols_loses_nothing():
    for seed in range(100):
        rng = Random(seed)
        turns = [*rng.choice(SHORT), *rng.choice(list(NOT_HTTP.values()))]
        link = play(turns, rng, "http")
        assert (link.callee.received, link.caller.received) == (b"".join(turns[::2]), b"".join(turns[1::2])), seed


def test_any_split_keeps_all_of_an_answered_request_from_the_callee():
    for seed in range(50):
        posts = ArmedRule(Rule(Error(), frozenset([EDGE]), "seed", match=Match(method="POST")))
        requests = CHUNKED_POST + ODD_CHUNKS + post_head(len(GET)) + GET + GET
        link = play([requests, OK], Random(seed), "http", [posts])
        assert (link.callee.received, posts.fired) == (GET, 2), seed

"""Which pass an exchange is taken to be for."""

import math

import pytest

from envclone.faults.item_clock import traceparent
from envclone.trials.observing.attribution import Attribution
from envclone.trials.observing.decoding import Decoded
from envclone.trials.observing.passes import Flight
from envclone.trials.observing.run import Message

FLIGHTS = [
    Flight("baseline", 0, {"id": "case one"}, 0, 0, 1),
    Flight("workload", 0, {"id": "7-1"}, 2, 2, 5),
    Flight("workload", 1, {"id": "7-12"}, 3, 3, 6),
    Flight("workload", 2, {"id": "case one"}, 7, 7, 9),
    Flight("workload", 3, {"id": "404"}, 8, 8, 10),
    Flight("recovery", 0, {"id": "7-30"}, 12, 12, math.inf),
]
CASES = {
    "the header outranks an id": (4, "7-1", traceparent("workload", 1, 7), ("workload", 1)),
    "a foreign header is passed over": (4, '"7-1"', f"00-{'a' * 32}-{'b' * 16}-01", ("workload", 0)),
    "an id is not the start of a longer one": (4, "/items/7-12?", "", ("workload", 1)),
    "an id may have a prefix": (4, "order-7-1.", "", ("workload", 0)),
    "an id is not part of a number": (4, "2026-7-1 and 7-1.5 and x7-1", "", None),
    "an id outranks the pass in flight": (7.5, "7-1", "", ("workload", 0)),
    "a repeated id means its latest pass": (8.5, "a case one b", "", ("workload", 2)),
    "but not one that is yet to come": (1.5, "case one", "", ("baseline", 0)),
    "of several ids, the one in flight": (8.5, "7-1, 7-12, case one", "", ("workload", 2)),
    "a batch is for nobody": (4, "7-1, 7-12", "", None),
    "a plain number is no id": (8.5, '{"status": 404}', "", None),
    "the only pass in flight": (5.5, "", "", ("workload", 1)),
    "one that has not ended is in flight": (20, "", "", ("recovery", 0)),
    "two in flight": (4, "", "", None),
    "none in flight": (11, "", "", None),
}


def exchange(text, header="", reply=None):
    return Decoded("GET", "/", {b"traceparent": header.encode()}, 200, Message(None, text), reply)


@pytest.mark.parametrize(("at", "text", "header", "expected"), CASES.values(), ids=CASES.keys())
def test_pass_behind_an_exchange(at, text, header, expected):
    assert Attribution(FLIGHTS).pass_behind(exchange(text, header), at, at + 0.1) == expected


def test_the_order_of_asking_does_not_matter():
    shared = Attribution(FLIGHTS)
    for at, text, header, expected in CASES.values():
        assert shared.pass_behind(exchange(text, header), at, at + 0.1) == expected


def test_a_long_poll_is_for_the_item_that_its_reply_brings():
    assert Attribution(FLIGHTS).pass_behind(exchange("", reply=Message(None, "7-12")), 0.5, 4) == ("workload", 1)

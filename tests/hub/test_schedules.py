"""Rules that follow a course: first on a clock of the test's own, then on sockets."""

import httpx
import pytest

from envclone.faults.bandwidth import Bandwidth
from envclone.faults.course import Course
from envclone.faults.edge import Exchange, Moment, Narrow
from envclone.faults.error import Error
from envclone.faults.item_clock import ItemClock, traceparent
from envclone.faults.latency import Latency
from envclone.faults.reset import Reset
from envclone.faults.rule import Rule
from envclone.faults.schedule import Ramp, Steps
from envclone.hub.hits import ArmedRule, Encounter
from tests.hub.rig import EDGE, FOREVER, eventually, is_silent, passes, read

ENTRY = ("workload", "orders.api")


def course(name, values, every=1, **keys):
    return Course(((name, Steps(values, every, by_items=True)),), **keys)


def pace_of(armed, **exchange):
    encounter = Encounter(Exchange((EDGE,), **exchange))
    encounter.meet([armed], Moment.SENDING)
    return encounter.paces[0]


@pytest.mark.parametrize("is_request", [True, False])
def test_what_is_already_hit_follows_the_time_since_the_rule_began(is_request):
    now = [500.0]
    rule = Rule(Bandwidth(100), frozenset([EDGE]), "seed", course=Course((("rate", Ramp((100, 200), 10)),)))
    hit = pace_of(ArmedRule(rule, lambda: now[0]), is_request=is_request)
    assert hit.action == Narrow(100)
    now[0] += 5
    assert hit.action == Narrow(150)


def test_a_request_keeps_its_item_and_a_connection_follows_the_latest():
    items = ItemClock()
    armed = ArmedRule(Rule(Bandwidth(1), frozenset([EDGE]), "seed", course=course("rate", (1, 2, 3))), items=items)
    hits = [pace_of(armed, is_request=True, item=1), pace_of(armed, is_request=True), pace_of(armed)]
    items.note(traceparent("workload", 2, 0))
    assert [(hit.action, hit.step) for hit in hits] == [(Narrow(2), 1), (Narrow(1), 0), (Narrow(3), 2)]


@pytest.fixture
def ask(rig, echo):
    urls = {edge: rig.url(echo.server_address, edge=edge) for edge in (EDGE, ENTRY)}
    with httpx.Client() as client:

        def ask(item=None, edge=EDGE, phase="workload"):
            headers = {} if item is None else {"TraceParent": traceparent(phase, item, 0)}
            return client.get(urls[edge], headers=headers).status_code

        yield ask


def test_a_request_has_its_own_item_or_else_the_latest_that_entered(rig, ask):
    ask(12, ENTRY)
    rig.add(Error(500), course=course("status", (500, 501, 502), every=2, first_item=10))
    assert [ask(), ask(10), ask(), ask(99, phase="baseline")] == [501, 500, 501, 501]
    assert [ask(14, ENTRY), ask()] == [200, 502]


def test_only_its_items_are_hit_in_whatever_order_they_come(rig, ask):
    rule = rig.add(Error(), course=Course(items=range(2, 4)))
    assert [ask(item) for item in (3, 1, 4, 0, 2)] == [503, 200, 200, 200, 503]
    assert rig.fired(rule) == 2


def test_a_probability_that_starts_certain_is_still_drawn_for_each_request(rig, ask):
    rule = rig.add(Reset(), course=course("probability", (1.0, 0.0)))
    assert ask(1) == 200
    with pytest.raises(httpx.TransportError):
        ask(0)
    assert rig.fired(rule) == 1


def test_a_scheduled_probability_says_that_it_passed_over_a_plain_connection(rig):
    caller, callee = rig.wire("auto").open(b"\x00hello")
    rule = rig.add(Reset(), course=course("probability", (1.0, 0.0)))
    assert passes(caller, callee, b"more")
    assert (rig.fired(rule), rig.call(rig.hub.unjudged, rule)) == (0, (0, 1))


def test_latency_follows_its_schedule_on_a_connection_that_is_open(rig, ask):
    caller, callee = rig.wire("tcp").open()
    rule = rig.add(Latency(0), course=course("delay", (0, FOREVER)))
    assert (passes(caller, callee, b"soon"), rig.fired(rule)) == (True, 0)
    ask(1, ENTRY)
    caller.sendall(b"late")
    assert eventually(lambda: rig.fired(rule) == 1)
    assert is_silent(callee)
    rig.remove(rule)
    assert read(callee, 4) == b"late"


def test_a_renewed_hub_starts_from_the_first_item(rig, echo):
    url = rig.url(echo.server_address, edge=ENTRY)
    httpx.get(url, headers={"traceparent": traceparent("workload", 5, 0)})
    rig.call(rig.hub.renew)
    rig.call(rig.hub.set_backends, ENTRY[1], [echo.server_address])
    rig.add(Error(500), ENTRY, course=course("status", (500, 501)))
    assert httpx.get(url).status_code == 500

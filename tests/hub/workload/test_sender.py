"""The sender beside a hub, driven by orders as a trial gives them."""

import json
import pickle

import pytest

from envclone.hub.route import Route
from envclone.hub.workload import sender
from envclone.hub.workload.desk import ENDED, Desk
from envclone.hub.workload.orders import Close, Drive, Open, Phase, Script
from envclone.hub.workload.visits import TimeLimit
from envclone.model.workload import Step
from envclone.trials.steps import prepare
from tests.hub.rig import eventually
from tests.hub.tunnel.rig import RemoteRig

ROUTES = {1: Route("workload", "web.api", "http")}
STEP = {
    "request": {"method": "POST", "path": "/${item.n}", "json": {"n": "${item.n}"}},
    "ok": {"json": {"$.n": {"matches": "^[0-8]$"}}},
    "save": {"n": "$..n"},
}


def begin(rig, echo, obey, passes, rate):
    def order(given, routes=()):
        return rig.call(obey, pickle.dumps(given, 4), dict(routes))

    rig.call(rig.hub.set_backends, "web.api", [echo.server_address])
    steps = [prepare(Step.model_validate(STEP), "http://127.0.0.1:1")]
    assert order(Open("a", Script(steps, {}, {}, TimeLimit(20, "20s"), rate, 1, True, False, 100)), ROUTES) == {}
    items = [json.dumps({"n": number}) for number in range(min(passes, 1000))]
    return order, order(Drive("a", Phase("workload", 0, passes, False), items, start=True))


@pytest.fixture
def desk(rig):
    desk = Desk(rig.hub.admit)
    rig.own(desk._pairs._server)
    yield desk
    rig.call(desk.end_load)


def test_the_bundle_carries_it(echo):
    with RemoteRig(magic=b"else") as rig:
        order, page = begin(rig, echo, rig.hub.order_load, 10, 500.0)
        text = page["events"]
        while page["busy"]:
            text += (page := order(Drive("a")))["events"]
        assert rig.calls() == {("workload", "web.api"): 10}
    endings = {event[0]: event[3:5] for event in map(json.loads, text.splitlines()) if isinstance(event, list)}
    failed = [["POST /${item.n}: ", "$.n was ", "9", ", not ", "/^[0-8]$/"], {}]
    assert endings == {number: [None, {"n": number}] for number in range(9)} | {9: failed}


def test_it_stops_when_its_trial_falls_silent(rig, echo, desk, monkeypatch):
    monkeypatch.setattr(sender, "LEASE_SECONDS", 0.05)
    order, _ = begin(rig, echo, desk.obey, 10**6, 100.0)
    eventually(lambda: echo.seen and not rig.open_links())
    page = order(Drive("a"))
    assert ("heard nothing" in page["failure"], page["overload"], page["busy"]) == (True, True, False)


def test_nothing_starts_it_again_once_it_is_closed(rig, echo, desk):
    order, _ = begin(rig, echo, desk.obey, 10**6, 100.0)
    eventually(lambda: echo.seen)
    order(Close("a"))
    assert order(Drive("a", Phase("workload", 0, 1, False), ["{}"], start=True)) == {"failure": ENDED}
    eventually(lambda: not rig.open_links())


def test_outcomes_that_nobody_fetches_do_not_pile_up(rig, echo, desk, monkeypatch):
    monkeypatch.setattr(sender, "MOST_BACKLOG_BYTES", 100)
    order, _ = begin(rig, echo, desk.obey, 10**6, 100.0)
    eventually(lambda: echo.seen and not rig.open_links())
    assert "waiting to leave the clone" in order(Drive("a"))["failure"]


def test_steps_that_its_python_cannot_read_are_refused(rig, desk):
    assert "cannot read the steps" in rig.call(desk.obey, b"cre\n_from_the_future\n.", {})["failure"]

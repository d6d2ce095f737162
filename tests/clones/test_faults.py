"""Each fault's effect, as a real client of a live clone sees it, and the end of that effect."""

import time

import httpx
import pytest

import envclone
from tests.support.leaks import eventually


@pytest.fixture
def clone(project):
    project.service("stock")
    project.service("orders", calls="stock")
    project.service("admin", calls="stock")
    with project.clone() as running:
        yield running


def call(clone, service="orders"):
    return httpx.get(clone.url(service) + "/call?path=/echo", timeout=20)


def pid(clone, service):
    return httpx.get(clone.url(service)).json()["pid"]


@pytest.mark.parametrize(("kind", "arrived"), [("refuse", 0), ("reset", 0), ("error", 0), ("lose-reply", 1)])
def test_an_edge_fault_breaks_only_its_edge(clone, kind, arrived):
    with clone.fault(kind, "orders -> stock") as fault:
        assert call(clone).status_code == 502
        assert len(httpx.get(clone.url("stock") + "/seen").json()) == arrived
        assert call(clone, "admin").status_code == 200
    assert (fault.fired, call(clone).status_code) == (1, 200)


def test_latency(clone):
    with clone.fault("latency", "any -> stock", delay="300ms") as fault:
        assert min(call(clone, name).elapsed.total_seconds() for name in ("orders", "admin")) >= 0.3
        pid(clone, "stock")
        assert fault.fired == 2, "`any` leaves out the workload"


def test_blackhole(clone):
    with clone.fault("blackhole", "workload -> stock"), pytest.raises(httpx.ReadTimeout):
        httpx.get(clone.url("stock"), timeout=0.3)
    assert pid(clone, "stock")


def test_first_and_match(clone):
    with clone.fault("error", "workload -> stock", status=429, first=2, match={"method": "POST", "path": "/echo*"}):
        requests = [("GET", "/echo"), ("POST", "/"), *[("POST", "/echo/1")] * 3]
        statuses = [httpx.request(method, clone.url("stock") + path).status_code for method, path in requests]
    assert statuses == [200, 200, 429, 429, 200]


def test_a_fault_starts_and_ends_by_its_own_timers(clone):
    with clone.fault("error", "workload -> stock", after="1h"):
        assert pid(clone, "stock")
    with clone.fault("error", "workload -> stock", after="100ms", duration="2s"):
        for status in (503, 200):
            assert eventually(lambda wanted=status: httpx.get(clone.url("stock")).status_code == wanted)


def test_a_killed_service_is_reset_at_once_and_comes_back(clone):
    before = pid(clone, "stock")
    with clone.fault("kill", "stock") as fault:
        with pytest.raises((httpx.ReadError, httpx.ConnectError, httpx.RemoteProtocolError)):
            pid(clone, "stock")
        assert call(clone).status_code == 502
    assert fault.fired == 1
    assert call(clone).json()["next"]["pid"] != before


def test_overlapping_faults_heal_when_the_last_ends(clone):
    with clone.fault("kill", "stock"):
        with clone.fault("kill", "stock") as second, clone.fault("pause", "stock") as third:
            pass
        assert (call(clone).status_code, second.fired, third.fired) == (502, 0, 0)
    assert call(clone).status_code == 200


def test_restart_sends_its_signal_and_keeps_the_data(project):
    command = (
        "trap 'echo hung up >> ${self.data}/notes; exit' HUP; cat ${self.data}/notes; ${self.python} service.py & wait"
    )
    project.service("web", run={"command": command})
    with project.clone() as clone:
        before = pid(clone, "web")
        with clone.fault("restart", "web", signal="HUP"):
            pass
        assert pid(clone, "web") != before
        assert "hung up" in clone.logs("web")


def test_pause_freezes_a_service_behind_its_shell(project):
    project.service("web", run={"command": "${self.python} service.py; exit"})
    with project.clone() as clone:
        before = pid(clone, "web")
        with clone.fault("pause", "web"), pytest.raises(httpx.ReadTimeout):
            httpx.get(clone.url("web"), timeout=0.3)
        assert pid(clone, "web") == before


def test_other_replicas_take_over_from_a_killed_one(project):
    project.service("web", run={"replicas": 2})
    with project.clone() as clone:
        with clone.fault("kill", "web/1"):
            assert {httpx.get(clone.url("web") + "/about").json()["env"]["ENVCLONE_REPLICA"] for _ in range(4)} == {"2"}
        assert len({pid(clone, "web") for _ in range(4)}) == 2


def test_a_crashed_service_stays_down(clone):
    with pytest.raises(httpx.TransportError):
        httpx.get(clone.url("stock") + "/exit")
    time.sleep(0.5)
    assert call(clone).status_code == 502


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (("latancy", "orders -> stock"), {}, "did you mean 'latency'"),
        (("latency", "orders -> stok"), {"delay": "1s"}, "did you mean 'stock'"),
        (("latency", "orders -> stock"), {"dealy": "1s"}, "did you mean 'delay'"),
    ],
)
def test_a_wrong_fault_is_bad_input(clone, arguments, settings, message):
    with pytest.raises(envclone.InputError, match=message), clone.fault(*arguments, **settings):
        pass

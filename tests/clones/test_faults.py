"""Faults' settings and timers, and what they do to processes. Each kind's effect is in the conformance suite."""

import time

import httpx
import pytest

import envclone
from tests.support.leaks import eventually


@pytest.fixture
def clone(project):
    project.service("stock")
    project.service("orders", calls="stock")
    with project.clone() as running:
        yield running


def call(clone):
    return httpx.get(clone.url("orders") + "/call?path=/echo", timeout=20)


def pid(clone, service):
    return httpx.get(clone.url(service)).json()["pid"]


def test_first_and_match(clone):
    with clone.fault("error", "workload -> stock", status=429, first=2, match={"method": "POST", "path": "/echo*"}):
        requests = [("GET", "/echo"), ("POST", "/"), *[("POST", "/echo/1")] * 3]
        statuses = [httpx.request(method, clone.url("stock") + path).status_code for method, path in requests]
    assert statuses == [200, 200, 429, 429, 200]


@pytest.mark.soak
def test_a_fault_starts_and_ends_by_its_own_timers(clone):
    with clone.fault("error", "workload -> stock", after="1h"):
        assert pid(clone, "stock")
    with clone.fault("error", "workload -> stock", after="100ms", duration="2s"):
        for status in (503, 200):
            assert eventually(lambda wanted=status: httpx.get(clone.url("stock")).status_code == wanted)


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

"""Each kind that shapes, cuts, answers or repeats, between two real services on each runtime."""

from pathlib import Path

import httpx
import pytest

from tests.support.agents import shared_clone
from tests.support.leaks import eventually
from tests.support.projects import SERVICE, ProjectFolder

CALLER = Path(__file__).with_name("caller.py").read_text()
EDGE = "orders -> stock"


@pytest.fixture(scope="module", params=["process", pytest.param("docker", marks=pytest.mark.soak)])
def clone(request, tmp_path_factory):
    project, api = ProjectFolder(tmp_path_factory.mktemp("edges") / "project"), None
    if request.param == "process":
        project.service("stock")
        project.service("orders", calls="stock")
        project.write("orders/service.py", CALLER)
    else:
        api, image = request.getfixturevalue("docker_api"), request.getfixturevalue("images").python
        environment = {"PORT": "8000", "NEXT_URL": "http://stock:8000"}
        services = {
            name: {
                "image": image,
                "command": ["python3", "-S", "-c", code.replace("127.0.0.1", "0.0.0.0")],
                "environment": environment,
                "ports": ["8000"],
            }
            for name, code in {"stock": SERVICE.read_text(), "orders": CALLER}.items()
        }
        project.write("compose.yaml", {"services": services})
    with shared_clone(project, api) as shared:
        yield shared.clone


def call(clone, path="/echo"):
    """What orders got from stock."""
    return httpx.get(clone.url("orders") + path, timeout=30, verify=False).json()


def is_healthy(clone):
    got = call(clone)
    return (got["status"], got["missing"], '"pid"' in got["body"]) == (200, 0, True)


EFFECTS = {
    "latency": ({"delay": "100ms"}, lambda got: got["missing"] == 0 and got["seconds"] >= 0.1),
    "bandwidth": ({"rate": "1KB/s"}, lambda got: got["missing"] == 0 and got["seconds"] >= 0.8 * got["size"] / 1000),
    "slice": ({"size": 20, "delay": "20ms"}, lambda got: got["missing"] == 0 and got["reads"] > 3),
    "truncate": ({"bytes": 150}, lambda got: got["size"] == 150 and got["missing"] > 0),
    "cut-stream": ({}, lambda got: got["missing"] - len(got["body"]) in (0, 1)),
    "throttle": ({}, lambda got: got["status"] == 429),
    "respond": ({"status": 201, "json": [1]}, lambda got: (got["status"], got["body"]) == (201, "[1]")),
    "mutate": ({"path": "$.pid", "value": "x${canary}"}, lambda got: '"pid":"xcanary' in got["body"]),
    "slow-stream": ({"delay": "200ms"}, lambda got: got["missing"] == 0 and got["seconds"] >= 0.2),
    "revoke": ({}, lambda got: got["status"] == 403),
}


@pytest.mark.parametrize("kind", EFFECTS)
def test_the_caller_sees_the_effect_and_sees_it_end(clone, kind):
    settings, is_affected = EFFECTS[kind]
    with clone.fault(kind, EDGE, **settings):
        got = call(clone)
    assert is_affected(got), got
    assert is_healthy(clone)


def test_throttle_lets_its_rate_pass(clone):
    with clone.fault("throttle", EDGE, rate="1/h"):
        assert [call(clone)["status"] for _ in range(3)] == [200, 429, 429]
    assert is_healthy(clone)


def test_the_callee_sees_a_duplicate(clone):
    def seen():
        paths = [each["path"] for each in httpx.get(clone.url("stock") + "/seen", verify=False).json()]
        return paths.count("/echo/twice"), paths.count("/echo/once")

    with clone.fault("duplicate", EDGE):
        assert call(clone, "/echo/twice")["status"] == 200
    call(clone, "/echo/once")
    assert eventually(lambda: seen() == (2, 1))


def test_a_truncate_longer_than_every_reply_makes_the_trial_invalid(project):
    project.service("stock")
    faults = [{"kind": "truncate", "target": "workload -> stock", "bytes": "1MB"}]
    result = project.trial(workload={"target": "stock", "count": 5, "rate": "200/s"}, faults=faults)
    assert (result.verdict, "no reply that it matches was longer" in result.reason) == ("invalid", True)


def test_a_fault_fires_on_an_edge_whose_profile_fails_every_call(project):
    project.service("stock")
    project.write("profile.yaml", {"edges": {"workload -> stock": {"errors": "100%"}}})
    project.write("envclone.yaml", {"edge_profile": "profile.yaml"})
    with project.clone() as clone, clone.fault("respond", "workload -> stock", status=201, first=2):
        assert [httpx.get(clone.url("stock"), verify=False).status_code for _ in range(3)] == [201, 201, 503]

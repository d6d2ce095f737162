import pytest

from tests.support.past import Past

WORKLOAD = {
    "target": "web.api",
    "count": 100,
    "request": {"path": "/"},
    "ok": {"status": [200, 201], "json": {"$.a": 1}},
}
FAULT = {"kind": "latency", "target": "web -> db", "delay": "2s", "probability": "50%"}
PROBE = {"command": ["python", "checks/lost.py"], "within": "5s"}
EXPERIMENT = {
    "workload": WORKLOAD,
    "faults": [FAULT],
    "probes": {"lost": PROBE},
    "expect": ["errors < 5%", "lost == 0"],
    "abort_when": ["errors > 90%"],
}


@pytest.fixture
def project(project):
    project.service("web", calls="db")
    project.service("db")
    project.write("checks/lost.py", "print(1)\n")
    project.experiment(**EXPERIMENT)
    return project


@pytest.fixture
def past(project):
    return Past(project.root)

import pytest

WORKLOAD = {"target": "web", "count": 100}
LATENCY = {"kind": "latency", "target": "workload -> web", "delay": "2s"}
PROBE = {"probes": {"a": {"command": "true"}}, "faults": [LATENCY]}
WARNINGS = {
    "a sound experiment": ({"faults": [LATENCY], "expect": ["errors < 5%"]}, None),
    "a short window": ({"faults": [LATENCY | {"after": "1s"}], "expect": ["errors < 5%"]}, "too-few-requests"),
    "nothing on errors": ({"expect": ["max < 1s"]}, "errors-not-covered"),
    "a fault after the end": ({"faults": [LATENCY | {"after": "1m"}]}, "weak-fault"),
    "a delay longer than its fault": ({"faults": [LATENCY | {"duration": "1s"}]}, "weak-fault"),
    "a restart before a command has begun": (
        {"workload": {"command": "true"}, "faults": [{"kind": "restart", "target": "web"}], "expect": ["exit == 0"]},
        "weak-fault",
    ),
    "requests of a command": ({"workload": {"command": "true"}, "expect": ["exit == 0", "p50 < 1s"]}, "unmeasurable"),
    "more throughput than load": ({"expect": ["failed == 0", "throughput > 60/s"]}, "unreachable"),
    "an abort written as an expectation": ({"abort_when": ["errors < 50%"]}, "reversed-abort"),
    "items that the baseline shares": (PROBE | {"workload": {"target": "web", "items": "a.csv"}}, "shared-items"),
    "items to spare": (PROBE | {"workload": {"target": "web", "items": "a.csv", "count": 1}}, None),
}


@pytest.mark.parametrize(("keys", "code"), WARNINGS.values(), ids=WARNINGS)
def test_warning(project, keys, code):
    project.service("web")
    project.write("a.csv", "sku\nA\nB")
    project.experiment(**{"workload": WORKLOAD} | keys)
    assert [warning.code for warning in project.load().check().warnings] == ([code] if code else [])

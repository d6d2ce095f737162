"""What changes a fingerprint, and what weakens an experiment."""

import json

import pytest

from envclone.trials.knowledge.terms import fingerprint, terms_of
from envclone.trials.knowledge.weakening import weakenings
from tests.support.past import FILE, plan_of
from tests.trials.knowledge.conftest import EXPERIMENT, FAULT, PROBE, WORKLOAD

RESPELLED = """﻿# The same experiment.
expect: [lost==0, errors < 0.05]
abort_when: errors > 0.9
probes: {lost: {within: 5000ms, timeout: 1m, command: [python, checks/lost.py]}}
faults: [{probability: 0.5, delay: 2000ms, target: web->db, kind: latency, after: 0}]
window: faults
workload:
  steps: [{ok: {json: {$.a: 1}, status: [201, 200]}, request: {method: get}}]
  duration: 2s
  rate: 3000/m
  target: web.api
hypothesis: "It copes."
"""


def current(project, file=FILE):
    return fingerprint(plan_of(project.root, file))


def test_spelling_is_no_change(project):
    before = current(project)
    project.write("experiments/é b.yml", RESPELLED.replace("\n", "\r\n").encode())
    project.write("checks/lost.py", b"print(1)\r\n")
    assert current(project, "experiments/é b.yml") == before


def test_a_fingerprint_is_the_same_in_every_release(project):
    assert current(project) == "ee2375233a4460c1c8e60f013998538bdd840ccc1ee75176465a147e3f8363a9"


@pytest.mark.parametrize("in_git", [True, False])
def test_the_files_that_it_uses_are_part_of_it(project, in_git):
    probes = {
        "lost": {"command": "python -m checks.lost 'my data.txt' suite web . > out.txt"},
        "inside": {"command": ["python", "look.py"], "in": "db"},
    }
    project.experiment(**EXPERIMENT | {"workload": WORKLOAD | {"items": "items.csv"}, "probes": probes})
    used = ("items.csv", "checks/lost.py", "my data.txt", "suite/deep/test.py", "db/look.py")
    for name in used:
        project.write(name, "id\n1\n")
    if in_git:
        project.git("init")
        project.write(".gitignore", "*.log")
        project.write("suite/run.log", "ignored")
    seen = [current(project)]
    for name in ("out.txt", "web/service.py", "checks/other.py", "suite/__pycache__/test.pyc"):
        project.write(name, "new")
    (project.root / "suite/run.log").unlink(missing_ok=True)
    assert current(project) == seen[0]
    for name in used:
        project.write(name, "id\n2\n")
        assert current(project) not in seen, name
        seen.append(current(project))


def test_no_text_of_a_request_or_command_is_kept(project):
    request = {"path": "/hunter2", "headers": {"A": "hunter2"}, "json": {"password": "hunter2"}}
    project.experiment(
        before=[{"request": request}, {"command": "login hunter2"}],
        workload={"target": "web.api", "request": request, "ok": {"json": {"$.a": "hunter2"}}},
        probes={"lost": {"command": "psql hunter2"}},
        expect=["lost == hunter2"],
    )
    assert "hunter2" not in json.dumps(terms_of(plan_of(project.root)))


def fault(**keys):
    return {"faults": [FAULT | keys]}


def workload(**keys):
    return {"workload": WORKLOAD | keys}


WEAKER = {
    "`lost == 0` was dropped": {"expect": ["errors < 5%"]},
    "`errors < 5%` became `errors < 6%`": {"expect": ["errors < 6%", "lost == 0"]},
    "`errors < 5%` became `errors <= 5%`": {"expect": ["errors <= 5%", "lost == 0"]},
    "`errors < 5%` became `errors > 1%`": {"expect": ["errors > 1%", "lost == 0"]},
    "`lost == 0` became `lost >= 0`": {"expect": ["errors < 5%", "lost >= 0"]},
    "it no longer aborts when `errors > 90%`": {"abort_when": ["errors > 95%"]},
    "the fault latency on web -> db was dropped": fault(target="workload -> web"),
    "`delay` of latency on web -> db is milder": fault(delay="1s"),
    "`probability` of latency on web -> db is milder": fault(probability="10%"),
    "`first` of latency on web -> db is milder": fault(first=3),
    "`duration` of latency on web -> db is milder": fault(duration="1s"),
    "`after` of latency on web -> db changed": fault(after="1s"),
    "`match` of latency on web -> db changed": fault(match={"method": "GET"}),
    "the new fault respond on workload -> web may hide the failure": {
        "faults": [FAULT, {"kind": "respond", "target": "workload -> web", "json": {"a": 1}}]
    },
    "the workload's `count` is lower": workload(count=99),
    "the workload's `rate` is lower": workload(rate="1/s"),
    "the workload's `timeout` is longer": workload(timeout="1m"),
    "the workload's `warmup` is longer": workload(warmup=5),
    "the workload's `target` changed": workload(target="db.api") | {"root": ["web"]},
    "the steps changed": workload(request={"path": "/health"}),
    "`ok` of step 1 accepts other replies": workload(ok={"status": [200, 201]}),
    "the probe lost changed": {"probes": {"lost": PROBE | {"command": "echo 0 checks/lost.py"}}},
    "the probe lost waits longer": {"probes": {"lost": PROBE | {"within": "6s"}}},
    "`window` changed": {"window": "all"},
    "`before` changed": {"before": [{"command": "disable-retries"}]},
}
NO_WEAKER = {
    "other words": {"hypothesis": "It really copes.", "owner": "ana"},
    "tighter limits": {"expect": ["errors <= 1%", "lost == 0", "p95 < 1s"], "abort_when": ["errors > 50%"]},
    "no errors at all": {"expect": ["errors == 0", "lost == 0"]},
    "a harsher fault": fault(delay="3s", probability="100%"),
    "another fault": {"faults": [FAULT | {"delay": "1ms"}, {"kind": "kill", "target": "db"}, FAULT]},
    "more load": workload(count=500, rate="100/s", timeout="5s"),
    "a pickier client": workload(ok={"status": 200, "json": {"$.a": 1, "$.b": 2}}),
    "a less patient probe": {"probes": {"lost": PROBE | {"within": "1s"}, "more": {"command": "true"}}},
}


def found(project, change, base=None):
    terms = []
    for keys in (base or {}, (base or {}) | change):
        project.experiment(**EXPERIMENT | keys)
        terms.append(json.loads(json.dumps(terms_of(plan_of(project.root)))))
    return weakenings(*terms)


@pytest.mark.parametrize(("reason", "change"), WEAKER.items(), ids=WEAKER)
def test_weaker(project, reason, change):
    assert found(project, change)[0] == reason


@pytest.mark.parametrize("change", NO_WEAKER.values(), ids=NO_WEAKER)
def test_no_weaker(project, change):
    assert found(project, change) == []


@pytest.mark.parametrize("ok", [{"status": [200, 201, 503]}, {}])
def test_more_statuses_are_weaker(project, ok):
    assert found(project, workload(ok=ok | {"json": {"$.a": 1}})) == ["`ok` of step 1 accepts other replies"]


@pytest.mark.parametrize("base", [fault(first=2), {"window": "all"}, {"expect": ["throughput > 40"]}])
def test_more_load_is_weaker_where_it_helps(project, base):
    assert "easier to meet" in found(project, workload(rate="500/s", count=1000), base)[0]

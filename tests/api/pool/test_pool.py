import os
import subprocess
import sys
import time
from concurrent.futures import CancelledError
from dataclasses import replace

import pytest

from envclone.api.consent import Consent
from envclone.api.pool import Pool, affordable
from envclone.api.pool.crowding import may_be_starved
from envclone.api.reading import sound_project
from envclone.api.safeguards.subjects import trial_subject
from envclone.ledger.approvals import Approvals
from envclone.ledger.halts import HaltedError
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, PolicyError
from envclone.trials.result import ExpectationResult, TrialResult
from tests.support.candidates import WORKLOAD, trying
from tests.support.leaks import eventually, leftovers

ASK = """
import json, os, sys, urllib.request
name, path = sys.argv[1:]
reply = json.load(urllib.request.urlopen(os.environ[f"ENVCLONE_{name}_API_URL"] + path))
print(len(reply) if isinstance(reply, list) else reply["pid"])
"""
# It fails if that of an earlier trial is still there.
LOCKING_DAEMON = """
import fcntl, os, time
fcntl.flock(lock := open("lock", "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
os.close(1), os.close(2)
os.fork() or (os.setsid(), time.sleep(600))
"""
WAITING = {"command": "touch begun; sleep 600"}


def planned(project, **keys):
    system, (trial,) = sound_project(project.root, [project.root / project.experiment(**keys)])
    return system, trial


@pytest.mark.soak
def test_no_trial_sees_an_earlier_one_but_through_a_stateless_service(project):
    project.service("web", calls="db")
    project.service("db", run={"stateless": True})
    project.write("ask.py", ASK)
    asked = {"seen": "WEB /seen", "web": "WEB /", "db": "DB /"}
    probes = {name: {"command": f"{sys.executable} ask.py {words}"} for name, words in asked.items()}
    probes["hub"] = {"command": "echo $ENVCLONE_WEB_API_PORT"}
    before = [{"command": [sys.executable, "-c", LOCKING_DAEMON]}]
    system, trial = planned(project, before=before, workload=WORKLOAD | {"request": {"path": "/echo"}}, probes=probes)
    evidence = []
    with Pool(1) as pool:
        results = [pool.submit(system, trial, seed, seed == 2, evidence.append).result() for seed in range(3)]
    assert [result.reason for result in results if result.verdict != "held"] == []
    values = {name: {result.measures[name] for result in results} for name in probes}
    assert values["seen"] == {3}
    assert [len(values[name]) for name in ("web", "db", "hub")] == [3, 1, 1]
    assert [each.calls_at_end["workload", "web.api"] for each in evidence] == [3, 3, 3]
    assert [each.id for each in project.load().journal()] == [results[2].id]


@pytest.mark.soak
def test_trials_run_side_by_side_and_then_alone(project, home):
    project.service("web")
    meeting = "touch at.$ENVCLONE_CLONE; until [ $(ls at.* | wc -l) -ge 2 ]; do sleep 0.05; done"
    together = planned(project, workload={"command": meeting}, expect=["exit == 0"])
    alone = planned(project, workload=WORKLOAD, probes={"clones": {"command": f"ls '{home}/clones' | wc -l"}})
    with Pool(2) as pool:
        assert [each.result().verdict for each in [pool.submit(*together, seed) for seed in (1, 2)]] == ["held"] * 2
        with pool.quiet():
            futures = [pool.submit(*alone, seed) for seed in (1, 2)]
            assert [future.result().measures["clones"] for future in futures] == [1, 1]


@pytest.mark.soak
def test_a_load_that_was_not_kept_up_beside_another_is_sent_again_alone(project):
    project.service("web")
    # The first time, the step leaves behind what stops its load generator for a second.
    stall = (
        "[ -e stalled ] && exit; touch stalled; (sleep 0.5; kill -STOP $PPID; sleep 1.5; kill -CONT $PPID) >/dev/null &"
    )
    starved = planned(project, workload=WORKLOAD | {"rate": "20/s", "count": 40}, before=[{"command": stall}])
    other = planned(project, workload={"command": "until [ -e stalled ]; do sleep 0.05; done"}, expect=["exit == 0"])
    with Pool(2) as pool:
        futures = [pool.submit(*each, 1) for each in (other, starved)]
        assert [future.result().verdict for future in futures] == ["held", "held"]


STARVED = {
    "latency on a full machine": ("p95", {}, True, True),
    "latency on an idle one": ("p95", {}, False, False),
    "errors that are answers": ("errors", {"status 500": 3}, True, False),
    "errors that are silence": ("errors", {"GET /: no answer in 1s": 3}, True, True),
    "a probe": ("lost", {}, True, False),
}


@pytest.mark.parametrize(("measure", "failures", "was_crowded", "expected"), STARVED.values(), ids=STARVED)
def test_which_refutations_crowding_may_explain(measure, failures, was_crowded, expected):
    result = TrialResult("id", "it.yaml", "", "refuted", "broken", 1, False, "", "", failures=failures)
    result = replace(result, expectations=(ExpectationResult("x < 1", "refuted", 2, ""),))
    assert may_be_starved(result, {"x < 1": measure}, was_crowded=was_crowded) is expected


@pytest.mark.soak
def test_leaving_stops_everything(project, home):
    project.service("web")
    job = planned(project, workload=WAITING, expect=["exit == 0"])
    with Pool(1) as pool:
        futures = [pool.submit(*job, seed) for seed in (1, 2)]
        assert eventually((project.root / "begun").exists, 120)
    for future in futures:
        with pytest.raises(CancelledError):
            future.result()
    assert leftovers(home) == []


def test_a_halt_ends_the_running_and_the_queued(project, home):
    project.service("web")
    job = planned(project, workload=WAITING, expect=["exit == 0"])
    with Pool(1) as pool:
        futures = [pool.submit(*job, seed) for seed in (1, 2)]
        assert eventually((project.root / "begun").exists, 120)
        assert project.json("halt")["trials"] == [
            {"id": None, "experiment": "experiments/it.yaml", "project": str(project.root)}
        ]
        assert [type(future.exception()) for future in futures] == [HaltedError, HaltedError]
    assert leftovers(home) == []


@pytest.mark.soak
def test_a_killed_caller_leaves_no_clone(project, home):
    project.service("web")
    project.experiment(workload=WAITING, expect=["exit == 0"])
    with project.start("compare", "experiments/it.yaml", "--candidate", "web:A=1", stderr=subprocess.DEVNULL) as caller:
        assert eventually((project.root / "begun").exists, 120)
        caller.kill()
    assert eventually(lambda: not leftovers(home), 60)


@pytest.mark.soak
def test_a_killed_worker_is_replaced_once_its_clone_has_gone(project, home):
    project.service("web")
    fatal = planned(project, workload={"command": "kill -9 $PPID"}, expect=["exit == 0"])
    with Pool(1) as pool:
        with pytest.raises(CloneError, match="the worker of this trial"):
            pool.submit(*fatal, 1).result()
        assert list((home / "clones").iterdir()) == []
        assert pool.submit(*planned(project, workload=WORKLOAD), 1).result().verdict == "held"


@pytest.mark.soak
def test_candidates_pass_the_policy_once(project):
    project.service("web")
    policy = {"approve": ["red"], "preflight": [{"command": "echo >> checked"}], "notify": {"command": "cat >> told"}}
    project.write("envclone.yaml", {"policy": policy})
    _, trial = planned(project, workload=WORKLOAD, severity="red")
    with trying(project) as attempt, pytest.raises(PolicyError, match="envclone approve"):
        attempt("web:A=1")
    Home.of_user().create()
    code = Approvals(Home.of_user(), str(project.root)).issue(trial_subject(trial).digest, "ann", time.time(), 600)
    with trying(project, consent=Consent((code,))) as attempt:
        assert [attempt(each).approver for each in ("web:A=1", "unchanged")] == ["ann", "ann"]
    assert [(project.root / name).read_text().count("\n") for name in ("checked", "told")] == [1, 1]
    with trying(project, consent=Consent((code,))) as attempt, pytest.raises(PolicyError):
        attempt("web:A=1")


def test_limits_hold_also_for_a_caller_that_has_cleared_the_rest(project):
    project.service("web")
    project.write("envclone.yaml", {"policy": {"limits": {"duration": "1s", "clones": 1}}})
    system, trial = planned(project, workload=WORKLOAD, faults=[{"kind": "pause", "target": "web", "duration": "5s"}])
    assert affordable(system) == 1 <= os.cpu_count()
    with Pool(1, cleared=True) as pool, pytest.raises(PolicyError, match=r"limits\.duration"):
        pool.submit(system, trial, 1).result()

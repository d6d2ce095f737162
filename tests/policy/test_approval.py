import getpass
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest

from envclone import CloneError, PolicyError
from envclone.api.safeguards.subjects import fault_subject, trial_subject
from envclone.ledger.approvals import Approvals
from envclone.ledger.home import Home
from tests.policy.rig import CODE, RED, YELLOW, at_terminal, clear, experiment, planned, refusal, set_policy
from tests.support.committing import commit, start_repository


def code_for(plan, seconds=600, project=None):
    approvals = Approvals(Home.of_user(), project or str(plan.constellation.definition.project))
    return approvals.issue(trial_subject(plan).digest, "ada", time.time(), seconds)


@pytest.mark.soak
def test_a_code_from_a_terminal_starts_one_trial(project, home):
    project.service("web", owner="web-team")
    set_policy(project, approve=["red"])
    file = experiment(project, YELLOW | {"match": {"method": "GET"}}, severity="red")
    assert "only a person can approve" in project.run("approve", file, code=4).stderr
    assert not CODE.search(at_terminal(project, "approve", file, types=["no\n"], code=4))
    shown = at_terminal(project, "approve", file, types=["yes\n"])
    assert "latency on workload -> web" in shown
    assert "delay=1ms" in shown
    assert "match.method=GET" in shown
    assert "web, of web-team" in shown
    code = CODE.search(shown)[0]
    stored = b"".join(path.read_bytes() for path in home.glob("ledger*"))
    assert code.encode() not in stored
    assert code.replace("-", "").encode() not in stored
    assert f"red, approved by {getpass.getuser()}" in project.run("trial", file, "--code", code).stdout
    assert [trial.approver for trial in project.load().journal()] == [getpass.getuser()]
    with pytest.raises(PolicyError, match="has been used"):
        project.load().trial(file, code=code)


def test_a_code_is_for_one_experiment_of_one_project_for_a_time(shop):
    set_policy(shop, approve="red")
    assert clear(planned(shop, YELLOW)).approver is None
    plan = planned(shop, RED)
    assert "`envclone approve experiments/it.yaml`" in refusal(plan)
    assert "wrong" in refusal(plan, code="AAAA-AAAA-AAAA")
    assert "wrong" in refusal(plan, code=code_for(plan, project="/elsewhere"))
    assert "expired" in refusal(plan, code=code_for(plan, seconds=-1))
    code = code_for(plan)
    assert "changed" in refusal(planned(shop, RED | {"duration": "1h"}), code=code)
    assert clear(plan, code=code.lower().replace("-", " ")).approver == "ada"


def test_a_worse_colour_does_not_excuse_one_that_needs_a_code(shop):
    set_policy(shop, approve="yellow")
    assert "wants a code" in refusal(planned(shop, YELLOW, severity="red"))
    assert "wants a code" in refusal(planned(shop, YELLOW, RED))
    assert clear(planned(shop, RED)).approver is None


def test_a_code_does_not_follow_a_label_to_other_services(shop):
    set_policy(shop, approve="red")
    fault = {"kind": "kill", "target": "region=eu"}
    code = code_for(planned(shop, fault))
    shop.service("db", labels={"region": "eu"})
    assert "changed" in refusal(planned(shop, fault), code=code)


def test_a_live_faults_code_does_not_depend_on_the_order_of_sets(shop):
    plan, clone = planned(shop, {"kind": "reset", "target": "any -> stock/1"}), SimpleNamespace(id="1", name="mine")
    identity = fault_subject(clone, plan.constellation, plan.faults[0], [], []).identify()
    assert plan.faults[0].strands
    assert "frozenset({" not in identity


@pytest.mark.soak
def test_ci_and_commits_say_that_they_take_no_code(shop, monkeypatch):
    set_policy(shop, approve="red", preflight={"ask": "Sure?"})
    file = experiment(shop, RED)
    start_repository(shop, monkeypatch)
    commit(shop.root, f"Try\n\nenvclone: trial {file}")
    said = shop.run("commit", code=4).stderr
    assert "a commit directive takes no code" in said
    assert "--answer" not in said
    said = shop.run("ci", "--all", code=4).stdout
    assert f"`ci` takes no code, so get one at a terminal with `envclone approve {file}`" in said
    assert "`ci` never asks" in said


def test_a_code_outlasts_other_refusals_and_a_failed_clone(shop):
    code = code_for(planned(shop, RED))
    for key, value in (("ladder", True), ("preflight", {"command": "false"}), ("notify", {"command": "false"})):
        set_policy(shop, approve="red", **{key: value})
        assert key in refusal(planned(shop, RED), code=code)
    set_policy(shop, approve="red")
    plan = planned(shop, RED)

    def make():
        raise CloneError("it did not come up")

    with pytest.raises(CloneError):
        clear(plan, code=code).guard(make)
    assert clear(plan, code=code).approver == "ada"


def test_of_simultaneous_uses_one_passes(shop):
    set_policy(shop, approve="red", preflight={"command": "sleep 0.2"})
    code = code_for(plan := planned(shop, RED))

    def use(_):
        with suppress(PolicyError):
            return clear(plan, code=code).approver

    with ThreadPoolExecutor(4) as threads:
        assert list(filter(None, threads.map(use, range(4)))) == ["ada"]


def test_a_ledger_that_cannot_be_read_refuses(shop, home):
    set_policy(shop, approve="red")
    code = code_for(plan := planned(shop, RED))
    Home(home).ledger.write_text("not a database" * 100)
    assert "policy.approve could not be checked" in refusal(plan, code=code)
    Home(home).ledger.unlink()

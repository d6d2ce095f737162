import os
import signal
from dataclasses import replace

import pytest

from envclone import InputError, PolicyError
from envclone.api.envers import system_at
from envclone.api.safeguards.governing import current_settings
from envclone.clones.quota import require_room
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.trials.length import expiry_seconds
from tests.policy.rig import RED, YELLOW, clear, experiment, planned, refusal, set_policy
from tests.support.committing import commit, start_repository


def test_duration(shop):
    set_policy(shop, limits={"duration": "30s"})
    clear(planned(shop, YELLOW | {"duration": "30s"}, workload={"command": "true"}))
    clear(planned(shop, YELLOW))
    assert "lasts 31s, and policy.limits.duration is 30s" in refusal(planned(shop, YELLOW | {"duration": "31s"}))
    assert "can last 10m" in refusal(planned(shop, YELLOW, workload={"command": "true"}))
    workload = {"target": "web.api", "duration": "25s"}
    assert "can last 35s" in refusal(planned(shop, YELLOW, workload=workload))
    clear(planned(shop, YELLOW | {"after": "5s"}, workload=workload))


def test_a_forsaken_trials_fault_expires_within_the_limit(shop):
    workload = {"target": "web.api", "duration": "20s"}
    assert expiry_seconds(planned(shop, YELLOW, workload=workload)) == 45
    set_policy(shop, limits={"duration": "30s"})
    assert expiry_seconds(planned(shop, YELLOW, workload=workload)) == 30
    assert expiry_seconds(planned(shop, YELLOW | {"after": "5s"}, workload=workload)) == 35
    assert expiry_seconds(planned(shop, YELLOW | {"duration": "5s"}, workload=workload)) == 45


def test_a_commit_keeps_what_its_services_need_and_loosens_nothing(shop, monkeypatch):
    set_policy(shop, allow="old.test", grant={"db": "privileged"}, never="a.test", limits={"services": 9})
    start_repository(shop, monkeypatch)
    commit(shop.root, "Then")
    set_policy(shop, allow="new.test", never="b.test", sealed=True, limits={"services": 1})
    policy = system_at(shop.root, at="HEAD", runtime="process").definition.settings.policy
    assert (policy.allow, policy.grant) == (("old.test",), {"db": ("privileged",)})
    assert (policy.never, policy.sealed, policy.limits.services) == (("b.test", "a.test"), True, 1)


def test_blast_radius_refuses_and_is_reported_by_check(shop, home):
    set_policy(shop, limits={"services": 1})
    clear(planned(shop, RED, {"kind": "reset", "target": "any -> db"}))
    file, said = experiment(shop, RED, YELLOW), "breaks 2 services (db, web), and policy.limits.services is 1"
    report = shop.json("trial", file, code=4)
    assert report["error"]["code"] == "refused"
    assert said in report["error"]["message"]
    assert [said in warning.message for warning in shop.load().check().warnings if warning.code == "over-limit"] == [
        True
    ]
    assert not list(home.glob("clones/*"))
    assert shop.load().journal() == []


def test_a_limit_that_cannot_be_worked_out_refuses(shop, monkeypatch):
    set_policy(shop, limits={"services": 9})
    monkeypatch.setattr("envclone.policy.limits.faulted", lambda faults: 1 / 0)
    assert "policy.limits could not be checked" in refusal(planned(shop, RED))


@pytest.mark.soak
def test_simultaneous_clones_do_not_pass_the_cap(shop, home):
    set_policy(shop, limits={"clones": 1})
    racers = [shop.start("up", "mail") for _ in range(3)]
    said = "".join(racer.communicate()[1] for racer in racers)
    assert sorted(racer.returncode for racer in racers) == [0, 4, 4], said
    assert "policy.limits.clones is 1" in said
    with pytest.raises(PolicyError, match="envclone down"):
        shop.load().trial(experiment(shop))
    (record,) = CloneLedger(Home(home)).all()
    require_room("someone-else", 1, [record])
    require_room(record.owner, 1, [replace(record, state="removing")])
    os.kill(int(record.keeper.partition(":")[0]), signal.SIGKILL)
    shop.run("up", "mail")


def test_the_keeper_counts_too(shop, monkeypatch):
    set_policy(shop, limits={"clones": 0})
    monkeypatch.setattr("envclone.api.cloning.admit_clone", lambda *_: None)
    with pytest.raises(PolicyError, match="clones is 0"):
        shop.clone("mail")


def test_clones_that_cannot_be_counted_refuse(shop, home):
    set_policy(shop, limits={"clones": 5})
    Home(home).create()
    Home(home).ledger.write_text("not a database" * 100)
    with pytest.raises(PolicyError, match=r"limits\.clones could not be checked"):
        shop.clone("mail")
    Home(home).ledger.unlink()


@pytest.mark.soak
def test_commits_and_ci_are_under_the_working_trees_policy(shop, monkeypatch):
    file = experiment(shop, RED, YELLOW)
    start_repository(shop, monkeypatch)
    commit(shop.root, f"Try\n\nenvclone: trial {file}")
    set_policy(shop, limits={"services": 1})
    assert "policy.limits.services" in shop.run("commit", code=4).stderr
    assert "policy.limits.services" in str(shop.json("ci", "--all", code=4))
    set_policy(shop, sealed=True)
    assert "sealed" in shop.run("commit", code=4).stderr
    set_policy(shop, limits={"services": "many"})
    assert "envclone.yaml:3" in shop.run("commit", code=2).stderr


BAD = {
    "limits: {duration: 10}": "is not a duration",
    "limits: {clone: 2}": "did you mean 'clones'",
    "limits: {services: -1}": "whole number",
    "ladder: maybe": "true or false",
    "approve: [purple]": "green, red, yellow",
    "preflight: [./all-healthy]": "write {command",
    "preflight: [{ask: Sure, want: perhaps}]": "preflight[0].want: 'perhaps' is not an answer",
    "preflight: [{ask: Sure, command: x}]": "unknown key 'command'",
    "preflight: [{command: 'curl ${web.api.url}'}]": "only ${env.NAME}",
    "notify: {}": "needs a `command` or a `url`",
    "notify: {command: x, url: 'http://a.test'}": "not both",
    "notify: {url: 'file:///etc/passwd'}": "must start with http",
    "notify: {command: x, timeout: 2h}": "limit of 1h",
}


@pytest.mark.parametrize(("written", "said"), BAD.items())
def test_bad_policies(project, written, said):
    project.contract("a")
    project.write("envclone.yaml", f"policy:\n  {written}\n")
    with pytest.raises(InputError, match=r"^envclone.yaml:2: policy") as raised:
        project.load()
    assert said in str(raised.value)


def test_every_key_at_once(project):
    project.service("proxy")
    policy = """policy:
  allow: [api.example.test]
  never: ["*.staging.example.test"]
  grant: {proxy: [engine-socket]}
  sealed: true
  limits: {duration: 10m, services: 3, clones: 20}
  ladder: true
  approve: [red]
  preflight: [{command: ./all-healthy}, {ask: "Is anyone deploying?", want: no}]
  blackout: ["Fri 16:00-23:59"]
  notify: {command: ./tell-owners}
"""
    project.write("envclone.yaml", policy)
    read = current_settings(project.root).policy
    assert read.model_fields_set == set(type(read).model_fields)
    assert (read.limits.duration, read.preflight[1].want) == (600, "no")

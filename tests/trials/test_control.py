"""Whole trials that observe their clone and compare it with a control."""

import json
import signal
import sys
from types import SimpleNamespace

import pytest

from envclone.trials import conducting
from envclone.trials.observing import room
from tests.support.agents import compose_agent
from tests.support.leaks import eventually, ledger_rows, leftovers

SECRET = "s3cret-value"
CALL = {"path": "/call?path=/echo/${item.id}/" + SECRET}
WORKLOAD = {"target": "web.api", "count": 12, "rate": "40/s", "request": CALL}
LIE = {"kind": "mutate", "target": "web -> model", "path": "$.ok", "value": False}
ANSWER = {"answer": "$.next.ok"}
SAME = ["inference_divergence_rate == 0"]
EDGE = ("web", "model.api")


@pytest.fixture
def web(project):
    project.service("web", calls="model")
    project.service("model")
    return project


@pytest.fixture
def seen(monkeypatch):
    """The runs of the latest trial in this process."""
    runs, settle = SimpleNamespace(), conducting.settle

    def note(plan, evidence):
        runs.faulted, runs.control = evidence.run, evidence.control
        settle(plan, evidence)

    monkeypatch.setattr(conducting, "settle", note)
    return runs


def counted(run, edge=EDGE):
    return sorted((each for each in run.crossings if each.edge == edge and not each.is_aside), key=lambda c: c.item)


@pytest.mark.soak
def test_the_control_gets_the_same_items_and_no_faults(web, seen, home):
    web.write("envclone.yaml", {"policy": {"limits": {"clones": 1}}})
    observe = ANSWER | {"mode": "GET web.api /state $.ok"}
    faults = [{"kind": "error", "target": "workload -> web", "match": {"path": "/state"}}, LIE]
    expect = [*SAME, "calls(workload -> web) == 12"]
    result = web.trial(workload=WORKLOAD | {"warmup": 2}, faults=faults, observe=observe, expect=expect)
    assert [fault.fired for fault in result.faults] == [0, 12]
    assert (result.measures["inference_divergence_rate"], result.measures["calls(workload -> web)"]) == (1, 12)
    assert [each.item for each in seen.faulted.passes] == [each.item for each in seen.control.passes]
    for run, answer, touched in ((seen.faulted, False, [1]), (seen.control, True, [])):
        assert [each.reply["next"]["ok"] for each in run.passes] == [answer] * 12
        for index, (crossing, one) in enumerate(zip(counted(run), run.passes, strict=True)):
            assert (crossing.item, crossing.path) == (index, f"/echo/{one.item['id']}/{SECRET}")
            assert (crossing.reply.json["ok"], [touch.fault for touch in crossing.touches]) == (answer, touched)
            assert run.began <= crossing.began <= one.ended <= run.ended
        assert run.polls[0].at < run.began < run.passes[-1].ended < run.polls[-1].at
        assert any(poll.replies["web.api /state"] for poll in run.polls[1:-1])
        assert any(each.is_aside for each in run.crossings)
        assert (run.gaps, [spell.fault for spell in run.spells]) == ({}, [0, 1] if touched else [])
    assert result.undeclared_edges == ()
    assert leftovers(home) == []
    assert not [path for path in home.rglob("*") if path.is_file() and b'"headers"' in path.read_bytes()]


def test_there_is_no_control_unless_a_measure_uses_it(web, seen):
    observe = {"mode": "$.ok", "alarm": "GET model.api /?status=404 $.ok"}
    result = web.trial(workload=WORKLOAD, observe=observe, expect=["mode_switch_frequency == 0"])
    assert (result.verdict, seen.control, len(seen.faulted.passes)) == ("held", None, 12)
    assert "`GET model.api /?status=404` never answered with JSON: status 404" in result.warnings


def test_a_control_that_fails_makes_the_trial_invalid(web, seen):
    web.write("items.jsonl", "".join(f'{{"status": {status}}}\n' for status in [500] * 12 + [200]))
    workload = WORKLOAD | {"items": "items.jsonl", "request": {"path": "/call?status=${item.status}"}}
    result = web.trial(workload=workload, faults=[LIE], observe=ANSWER, expect=SAME)
    assert (result.verdict, result.faults[0].fired, vars(seen)) == ("invalid", 0, {})
    assert result.reason.startswith("the control, which has no faults, failed: 12 of its 12 requests failed (GET")


@pytest.mark.soak
def test_abort_when_compares_with_the_control_while_the_workload_runs(web):
    abort_when = ["inference_divergence_rate > 50%"]
    result = web.trial(workload=WORKLOAD | {"count": 300}, faults=[LIE], observe=ANSWER, abort_when=abort_when)
    assert (result.verdict, result.reason.startswith("aborted")) == ("refuted", True)
    assert 20 <= result.measures["requests"] < 300


@pytest.mark.soak
def test_replicas_that_still_differ_are_polled_until_the_limit_is_past(web, seen):
    observe = {"state": ["GET web.api / $.pid", "GET model.api / $.pid"]}
    cut = {"kind": "partition", "target": "web -> model"}
    result = web.trial(workload=WORKLOAD, faults=[cut], observe=observe, expect=["state_reconciliation_latency < 3s"])
    assert result.verdict == "refuted", result.reason
    assert seen.faulted.polls[-1].at > seen.faulted.spells[0].ended + 3


@pytest.mark.soak
def test_running_out_of_room_gives_no_verdict(web, monkeypatch):
    monkeypatch.setattr(room, "MOST_BYTES", 5000)
    result = web.trial(workload=WORKLOAD, observe={"mode": "$.ok"}, expect=["mode_switch_frequency == 0"])
    assert (result.verdict, "send fewer items" in result.reason) == ("invalid", True)


@pytest.mark.soak
def test_a_fork_gives_both_clones_its_state(project, seen):
    project.service("web", run={"env": {"DATA": "${self.data}"}})
    read = "import os; print(open(os.environ['DATA'] + '/left').read())"
    before = [{"command": [sys.executable, "-c", read], "in": "web"}]
    workload = WORKLOAD | {"request": {"path": "/"}}
    project.experiment(before=before, workload=workload, observe={"answer": "$.ok"}, expect=SAME)
    assert "the control, which has no faults, failed: step 1" in project.run("trial", code=3).stdout
    project.run("up", "--name", "mine")
    project.run("exec", "mine", "web", "--", "sh", "-c", 'touch "$DATA/left"')
    assert project.json("trial", "--fork", "mine")["trials"][0]["verdict"] == "held"
    project.run("down", "mine")


@pytest.mark.soak
def test_a_pool_of_one_clone_runs_the_control_in_turn(web, home):
    web.write("envclone.yaml", {"policy": {"limits": {"clones": 1}}})
    file = web.experiment(workload=WORKLOAD, faults=[LIE], observe=ANSWER, expect=SAME)
    result = web.json("compare", file, "--candidate", "web:SAY=hello", code=1)
    found = {(each["verdict"], each["measures"]["inference_divergence_rate"]) for each in result["candidates"]}
    assert (found, leftovers(home)) == ({("refuted", 1)}, [])


@pytest.mark.soak
@pytest.mark.parametrize("ending", ["halt", signal.SIGINT, signal.SIGKILL], ids=str)
def test_nothing_is_left_when_a_trial_ends_during_its_control(web, home, ending):
    web.experiment(workload=WORKLOAD | {"count": 6000}, faults=[LIE], observe=ANSWER, expect=SAME)
    with web.start("trial", "--json") as process:
        try:
            assert any(line.startswith("control baseline") for line in process.stderr)
            if ending == "halt":
                web.run("halt")
            else:
                process.send_signal(ending)
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert "Traceback" not in errors
    if ending == "halt":
        assert "halted" in json.loads(output)["trials"][0]["reason"]
    assert eventually(lambda: leftovers(home) == [])
    assert ledger_rows(home, "SELECT id FROM clones") == []
    assert [each["verdict"] for each in web.json("journal")["trials"]] == ["invalid"]


@pytest.mark.soak
def test_containers_are_traced_and_polled_through_the_tunnel(project, images, docker_api, seen):
    project.write("compose.yaml", {"services": {name: compose_agent(images) for name in ("web", "model")}})
    fetch = {"url": "http://model:8000/about", "body": "{}", "headers": {"X-Item": "${item.id}"}}
    request = {"method": "POST", "path": "/fetch", "json": fetch}
    result = project.trial(
        workload={"target": "web", "count": 5, "rate": "10/s", "request": request},
        faults=[{"kind": "respond", "target": "web -> model", "json": {"mode": "rules"}, "first": 2}],
        observe={"mode": "GET model.8000 / $.life"},
        expect=["mode_switch_frequency == 0"],
        window="all",
    )
    assert (result.verdict, seen.faulted.gaps) == ("held", {}), result.reason
    crossings = counted(seen.faulted, ("web", "model.8000"))
    assert [each.item for each in crossings] == [0, 1, 2, 3, 4]
    assert [each.reply.json for each in crossings if each.touches] == [{"mode": "rules"}] * 2
    assert all(one.due <= each.began <= one.ended for one, each in zip(seen.faulted.passes, crossings, strict=True))

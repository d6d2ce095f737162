"""Schedules and items, from an experiment or a command line to real processes."""

import json

import httpx
import pytest

import envclone
from envclone.trials.details.wording import fault_words
from tests.clones.renewal.rig import plan_fault

WORKLOAD = {"target": "web.api", "rate": "100/s", "count": 40, "request": {"path": "/echo"}}
ON_ENTRY = {"target": "workload -> web"}
ERROR = {"kind": "error", **ON_ENTRY}
LATENCY = {"kind": "latency", "delay": "5ms", **ON_ENTRY}
KEEP_RESULTS = {"kept": {"command": 'cp "$ENVCLONE_RESULTS" results.jsonl; echo 1'}}


@pytest.fixture
def passes(project):
    """Runs a trial, and returns it with the lines of its workload in the order in which they were sent."""
    project.service("web")

    def run(*faults, **workload):
        result = project.trial(workload=WORKLOAD | workload, faults=list(faults), probes=KEEP_RESULTS)
        lines = map(json.loads, (project.root / "results.jsonl").read_text().splitlines())
        own = [line for line in lines if line["phase"] == "workload"]
        return result, sorted(own, key=lambda line: int(line["item"]["id"].rpartition("-")[2]))

    return run


def test_faults_in_turn_hit_exactly_their_items_and_only_those_are_measured(passes):
    result, lines = passes(
        ERROR | {"after": "5 items", "duration": "3 items", "status": 500},
        ERROR | {"after": "20 items", "duration": "4 items", "status": {"steps": [501, 502], "every": "3 items"}},
        rate="500/s",
    )
    assert [index for index, line in enumerate(lines) if not line["ok"]] == [5, 6, 7, 20, 21, 22, 23]
    assert result.failures == {f"GET /echo: status {status}": n for status, n in ((500, 3), (501, 3), (502, 1))}
    assert (result.measures["requests"], result.measures["failed"]) == (19, 7)


def test_each_item_gets_the_value_of_its_day(passes):
    drift = {"ramp": [0.1, 0.4], "over": "40 items", "every": "10 items"}
    _, lines = passes({"kind": "mutate", **ON_ENTRY, "path": "$.ok", "value": drift}, save={"value": "$.ok"})
    assert [line["saved"]["value"] for line in lines] == [(index // 10 + 1) / 10 for index in range(40)]


def test_the_delay_of_a_faults_last_item_runs_to_its_end(passes):
    result, _ = passes(LATENCY | {"delay": "400ms", "after": "3 items", "duration": "1 item"}, count=10)
    assert (result.faults[0].fired, result.measures["max"] >= 0.4) == (1, True)


def test_a_fault_for_items_that_never_come_makes_the_trial_invalid(passes):
    result, _ = passes(ERROR | {"after": "500 items"}, count=5)
    assert (result.verdict, "never fired" in result.reason) == ("invalid", True)


@pytest.mark.soak
def test_partitions_in_items_heal_between_them(passes):
    cut = {"kind": "partition", **ON_ENTRY}
    faults = cut | {"after": "1 item", "duration": "1 item"}, cut | {"after": "4 items", "duration": "2 items"}
    _, lines = passes(*faults, rate="1/s", count=8, timeout="900ms")
    assert [index for index, line in enumerate(lines) if not line["ok"]] == [1, 4, 5]


@pytest.mark.soak
def test_the_item_clock_runs_in_a_container(project, images):
    run = {"image": images.python, "command": ["python3", "-m", "http.server", "8000"]}
    project.contract("web", run=run, provides={"api": {"protocol": "http", "port": 8000, "ready": "/"}})
    project.write("envclone.yaml", {"runtime": "docker"})
    fault = ERROR | {"after": "4 items", "duration": "5 items", "status": {"steps": [501, 502], "every": "3 items"}}
    result = project.trial(workload=WORKLOAD | {"request": {"path": "/"}, "rate": "10/s", "count": 12}, faults=[fault])
    assert result.failures == {"GET /: status 501": 3, "GET /: status 502": 2}


CUT_SHORT = {
    "just enough items": ({"delay": {"ramp": [0, "1s"], "over": "40 items"}}, None),
    "an item too few": ({"delay": {"ramp": [0, "1s"], "over": "41 items"}}, "needs 41 items"),
    "items after a start": (
        {"delay": {"steps": [0, "1s"], "every": "10 items"}, "after": "5 items", "duration": "10 items"},
        "needs 11 items to reach its end, and the fault has 10",
    ),
    "just enough time": ({"delay": {"ramp": [0, "1s"], "over": "400ms"}}, None),
    "a step that begins at the end": ({"delay": {"steps": [0, "1s"], "every": "400ms"}}, "after 400ms"),
}


@pytest.mark.parametrize(("settings", "words"), CUT_SHORT.values(), ids=CUT_SHORT)
def test_check_warns_of_a_schedule_that_is_cut_short(project, settings, words):
    project.service("web")
    project.experiment(workload=WORKLOAD, faults=[LATENCY | settings])
    assert [words in each.message for each in project.load().check().warnings] == ([True] if words else [])


SOMETIMES = {"probability": {"square": [0, 1], "period": "1s"}}
REFUSALS = {
    "items of a command": ({"command": "true"}, LATENCY | {"after": "3 items"}, "only a trial's workload of requests"),
    "a partition that comes and goes": (WORKLOAD, {"kind": "partition", **ON_ENTRY, **SOMETIMES}, "several faults"),
    "chance on plain connections": (WORKLOAD, LATENCY | {"target": "web -> db", **SOMETIMES}, "web -> db.api is tcp"),
    "more items than the policy's time": (WORKLOAD, LATENCY | {"duration": "7000 items"}, "limits.duration is 60s"),
}


@pytest.mark.parametrize(("workload", "fault", "words"), REFUSALS.values(), ids=REFUSALS)
def test_refusal(project, workload, fault, words):
    project.service("db", provides={"api": {"protocol": "tcp"}})
    project.service("web", calls="db")
    project.write("envclone.yaml", {"policy": {"limits": {"duration": "1m"}}})
    with pytest.raises(envclone.EnvcloneError, match=words):
        project.trial(workload=workload, faults=[fault])


def test_the_journal_shows_a_schedules_numbers_and_none_of_its_texts(project):
    project.service("web")
    value = {"steps": ["hunter2", 0.5], "every": "1s"}
    plan = plan_fault(project.root, "mutate", "workload -> web", path="$.x", value=value, **SOMETIMES)
    words = fault_words(plan)
    assert "value {steps: [..., 0.5], every: 1s}" in words
    assert words.endswith("probability {square: [0%, 100%], period: 1s}")


def test_a_clone_that_is_up_takes_schedules_in_time_and_lists_them(project):
    project.service("web")
    with project.clone(name="mine") as clone:
        add = ("fault", "add", "mine", "error", "workload -> web")
        refusal = project.run(*add, "status={steps: [500, 501], every: 2 items}", code=2)
        assert "write a time here" in refusal.stderr
        added = project.json(*add, "status={steps: [500, 501], every: 1us}")
        assert added["settings"]["status"] == {"steps": [500, 501], "every": 1e-6}
        assert httpx.get(clone.url("web")).status_code == 501

"""Whole trials on real processes: each way to each verdict."""

import pytest

from envclone.trials import load

WORKLOAD = {"target": "web.api", "rate": "100/s", "count": 60, "request": {"path": "/call"}}
ERROR = {"kind": "error", "target": "web -> stock"}
SLIGHT = {"kind": "latency", "target": "web -> stock", "delay": "5ms"}


@pytest.fixture
def trial(project):
    project.service("stock")
    project.service("web", calls="stock")
    return lambda workload=(), **keys: project.trial(workload=WORKLOAD | dict(workload), **keys)


def test_held_and_journalled(trial, project):
    result = trial(
        faults=[SLIGHT], expect=["errors < 5%", "calls(web -> stock) == 60", "amplification(web->stock) == 1"]
    )
    assert (result.verdict, result.faults[0].fired, result.measures["requests"]) == ("held", 60, 60)
    assert (result.sealed, result.warnings) == (False, ())
    assert project.load().journal() == [result]


def test_refuted_says_what_broke_by_how_much_and_how_to_run_it_again(trial):
    result = trial(seed=7, faults=[ERROR | {"first": 30}], expect=["errors < 5%", "max < 1m"])
    assert result.verdict == "refuted"
    assert result.reason.startswith("`errors < 5%` is broken: errors was 50%, 45 points over 5%")
    assert result.failures == {"GET /call: status 502": 30}
    assert result.rerun == "envclone trial experiments/it.yaml --seed 7"


def test_too_few_requests_are_inconclusive_and_check_says_so_first(trial, project):
    result = trial({"count": 10}, expect=["errors < 1%"])
    assert (result.verdict, "about 299 would do" in result.reason) == ("inconclusive", True)
    assert [warning.code for warning in project.load().check().warnings] == ["too-few-requests"]


def test_a_measure_with_nothing_to_count_is_inconclusive(trial):
    result = trial({"count": 1}, expect=["failed == 0", "recovery < 1s"])
    assert (result.verdict, result.reason) == (
        "inconclusive",
        "`recovery < 1s` is undecided: recovery had nothing to count",
    )


def test_it_warns_when_nothing_covers_errors(trial):
    result = trial(faults=[ERROR], expect=["max < 1m"])
    assert (result.verdict, result.measures["errors"]) == ("held", 1)
    assert "no expectation covers errors" in result.warnings[0]


@pytest.mark.parametrize(
    "fault",
    [
        ERROR | {"match": {"path": "/never"}},
        ERROR | {"probability": 0},
        {"kind": "kill", "target": "stock", "after": "1h"},
    ],
    ids=["no match", "no chance", "too late"],
)
def test_a_fault_that_never_fired_is_invalid_even_if_an_expectation_broke(trial, fault):
    result = trial({"count": 5}, faults=[fault], expect=["requests > 100"])
    assert (result.verdict, "never fired" in result.reason) == ("invalid", True)


@pytest.mark.parametrize(
    ("path", "expect", "reason"),
    [
        (
            "/call?status=500",
            "max < 1m",
            "every request of the baseline failed, before any fault (GET /call?status=500",
        ),
        ("/call?sleep=0.1", "p95 < 50ms", "`p95 < 50ms` was already broken in the baseline"),
    ],
)
def test_a_baseline_that_fails_is_invalid(trial, path, expect, reason):
    result = trial({"request": {"path": path}}, faults=[SLIGHT], expect=[expect])
    assert (result.verdict, result.faults[0].fired) == ("invalid", 0)
    assert result.reason.startswith(reason)


def test_with_no_faults_there_is_no_baseline(trial):
    assert trial({"request": {"path": "/?status=500"}}).verdict == "refuted"


def test_healthy_time_does_not_dilute_the_window(trial):
    keys = {"faults": [ERROR | {"after": "500ms", "duration": "1s"}], "expect": ["errors < 60%"]}
    narrow = trial({"rate": "50/s", "count": 200}, **keys)
    wide = trial({"rate": "50/s", "count": 200}, window="all", **keys)
    assert (narrow.verdict, wide.measures["requests"]) == ("refuted", 200)
    assert narrow.measures["requests"] < 120
    assert wide.measures["errors"] < 0.6


def test_abort_ends_the_workload_and_excuses_later_faults(trial):
    faults = [ERROR, {"kind": "kill", "target": "stock", "after": "1m"}]
    result = trial({"count": 10_000}, faults=faults, abort_when=["errors > 90%"], expect=["max < 1m"])
    assert (result.verdict, result.reason.startswith("aborted")) == ("refuted", True)
    assert result.measures["requests"] < 5000


def test_abort_on_calls(trial):
    assert "calls(web -> stock) was" in trial({"count": 10_000}, abort_when=["calls(web -> stock) > 10"]).reason


def test_recovery_is_the_time_until_a_killed_service_serves_again(trial, project):
    project.service("stock", run={"command": "sleep 1; exec ${self.python} service.py"})
    result = trial({"count": 10}, faults=[{"kind": "kill", "target": "stock"}], expect=["recovery < 500ms"])
    assert (result.verdict, result.measures["failed"]) == ("refuted", 10)
    assert result.measures["recovery"] >= 1


def test_a_service_that_never_comes_back_refutes_recovery(trial, project, monkeypatch):
    monkeypatch.setattr("envclone.trials.recovery.LEAST_PATIENCE", 0.5)
    project.service("stock", run={"command": "mkdir ${self.data}/lock && exec ${self.python} service.py"})
    result = trial({"count": 10}, faults=[{"kind": "kill", "target": "stock"}], expect=["recovery < 200ms"])
    assert (result.verdict, result.measures["recovery"]) == ("refuted", None)
    assert any("stock exited with code 1" in warning for warning in result.warnings)


def test_a_seed_repeats_the_draws(trial):
    def fired(seed):
        return trial(seed=seed, faults=[ERROR | {"probability": "50%"}]).faults[0].fired

    assert fired(1) == fired(1) != fired(3)


def test_a_load_that_cannot_be_kept_up_is_invalid(trial, monkeypatch):
    monkeypatch.setattr(load, "MOST_IN_FLIGHT", 1)
    result = trial({"count": 8, "request": {"path": "/?sleep=0.2"}})
    assert (result.verdict, result.reason.startswith("the load could not be kept up")) == ("invalid", True)
    assert result.measures["max"] > 1.4, "latency counts from when a request was due"


PROBES = {
    "the last line is the value": ({"command": "echo noise; echo 3; echo"}, "a == 3", "held", "every"),
    "a wrong value": ({"command": "echo 3"}, "a == 0", "refuted", "a was 3"),
    "text": ({"command": "echo fine"}, "a == fine", "held", "every"),
    "a crash": ({"command": "echo 0; echo oops >&2; exit 1"}, "a == 0", "invalid", "oops"),
    "no such program": ({"command": ["no-such-program"]}, "a == 0", "invalid", "no program"),
    "silence": ({"command": "true"}, "a == 0", "invalid", "printed nothing"),
    "not a number": ({"command": "echo nan"}, "a != 1", "invalid", "not a number"),
    "a hang": ({"command": "sleep 60", "timeout": "200ms"}, "a == 0", "invalid", "had not finished"),
    "within repeats it": ({"command": "echo >> n; wc -l < n", "within": "30s", "in": "web"}, "a >= 3", "held", "every"),
    "but not for ever": ({"command": "echo 1", "within": "300ms"}, "a == 0", "refuted", "a was 1"),
}


@pytest.mark.parametrize(("probe", "expect", "verdict", "reason"), PROBES.values(), ids=PROBES)
def test_probe(trial, probe, expect, verdict, reason):
    result = trial({"count": 1}, probes={"a": probe}, expect=[expect])
    assert (result.verdict, reason in result.reason) == (verdict, True), result.reason


FETCH = "import os, urllib.request as u; u.urlopen(os.environ['ENVCLONE_WEB_API_URL'] + '{}')"
COMMANDS = {
    "it passes": ("/call", SLIGHT, "held", "every"),
    "the fault breaks it": ("/call", ERROR, "refuted", "502"),
    "it fails with no fault too": ("/call?status=500", SLIGHT, "invalid", "the baseline fails too"),
    "it never meets the fault": ("/", ERROR, "invalid", "never fired"),
}


@pytest.mark.parametrize(("path", "fault", "verdict", "reason"), COMMANDS.values(), ids=COMMANDS)
def test_command_workload(trial, project, path, fault, verdict, reason):
    workload = {"command": ["${self.python}", "-c", FETCH.format(path)]}
    result = project.trial(workload=workload, faults=[fault], expect=["exit == 0"])
    assert (result.verdict, reason in result.reason) == (verdict, True), result.reason


def test_requests_that_a_fault_finds_under_way_are_counted(trial):
    steps = [{"request": {"path": "/?sleep=1"}}, {"request": {"path": "/call"}}]
    workload = {"request": None, "steps": steps, "rate": "20/s", "count": 30}
    result = trial(workload, faults=[ERROR | {"after": "800ms", "first": 3}])
    assert (result.verdict, result.measures["failed"]) == ("refuted", 3)


def test_recovery_from_a_restart_counts_from_the_restart(trial, project):
    project.service("stock", run={"command": "sleep 0.6; exec ${self.python} service.py"})
    result = trial(
        {"rate": "30/s", "count": 120}, faults=[{"kind": "restart", "target": "stock"}], expect=["recovery < 300ms"]
    )
    assert result.verdict == "refuted"


def test_held_comes_with_what_it_left_out(trial, project):
    project.service("stock", run={"command": "sleep 1; exec ${self.python} service.py"})
    faults = [{"kind": "kill", "target": "stock", "duration": "300ms"}]
    result = trial(faults=faults, expect=["failed < 1000"])
    assert (result.verdict, "failed while no fault was in force" in result.warnings[0]) == ("held", True)


def test_a_fault_on_a_service_that_nothing_called_proves_nothing(trial):
    result = trial({"count": 5, "request": {"path": "/"}}, faults=[{"kind": "pause", "target": "stock"}])
    assert (result.verdict, result.reason.startswith("nothing called stock")) == ("inconclusive", True)


@pytest.mark.parametrize("replica", ["web/1", "web/2"])
def test_the_load_reaches_every_replica(trial, project, replica):
    project.service("web", run={"replicas": 2})
    workload = {"rate": "10/s", "count": 6, "timeout": "1s", "request": {"path": "/"}}
    assert trial(workload, faults=[{"kind": "pause", "target": replica}]).measures["failed"] >= 3


def test_a_throughput_that_the_rate_rules_out_is_invalid(trial):
    assert trial(faults=[SLIGHT], expect=["throughput > 200/s"]).verdict == "invalid"


def test_a_dead_emulator_is_invalid(trial, project, home):
    project.contract("cloud", provides={"q": {"aws": "sqs:queue"}})
    kill = (
        "import psutil, sys; mine = [p for p in psutil.process_iter(['cwd']) if sys.argv[1] in str(p.info['cwd'])];"
        "(emulator,) = [p for p in mine if '/aws/' in p.cwd()]; emulator.kill(); emulator.wait(); print(0)"
    )
    result = trial({"count": 1}, root=["cloud"], probes={"a": {"command": ["${self.python}", "-c", kill, str(home)]}})
    assert (result.verdict, "the AWS emulator was ended by SIGKILL" in result.reason) == ("invalid", True)


def test_requests_that_were_already_past_the_fault_do_not_dilute_it(trial):
    steps = [{"request": {"path": "/call"}}, {"request": {"path": "/?sleep=1.5"}}]
    workload = {"request": None, "steps": steps, "rate": "50/s", "count": 100}
    expect = ["errors < 50%", "amplification(web -> stock) < 0.5"]
    result = trial(workload, faults=[ERROR | {"after": "1500ms"}], expect=expect)
    assert [each.verdict for each in result.expectations] == ["refuted", "refuted"]


def test_requests_that_a_fault_finds_under_way_and_slows_are_counted(trial):
    steps = [{"request": {"path": "/?sleep=1"}}, {"request": {"path": "/call"}}]
    workload = {"request": None, "steps": steps, "rate": "20/s", "count": 30}
    result = trial(workload, faults=[SLIGHT | {"delay": "3s", "after": "800ms", "first": 3}], expect=["max < 3500ms"])
    assert (result.verdict, "under way" in result.reason) == ("refuted", True)


def test_errors_that_the_baseline_had_too_do_not_prevent_recovery(trial, project):
    project.write("items.csv", "status\n" + "200\n" * 9 + "500")
    workload = {"rate": "50/s", "count": 10, "items": "items.csv", "request": {"path": "/call?status=${item.status}"}}
    assert trial(workload, faults=[SLIGHT], expect=["recovery < 5s"]).verdict == "held"

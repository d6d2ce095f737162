"""The kill switch. How long it takes is in benchmarks/halt.py."""

import json
import os
import signal
import sys
import threading
from contextlib import contextmanager, suppress

import httpx
import pytest

import envclone
from envclone.api.gates import admit_trial
from envclone.clones import halting
from envclone.clones.halting import halt_everything
from envclone.clones.live import LiveClone
from envclone.clones.registry import Registry
from envclone.faults.kill import Kill
from envclone.faults.pause import Pause
from envclone.graph.plan import FaultPlan
from envclone.ledger import halts
from envclone.ledger.home import Home
from envclone.runtimes.process.instance import STOP_GRACE
from tests.support.leaks import eventually, is_alive, keeper_and_warden, leftovers

LONG = {"target": "web.api", "rate": "20/s", "duration": "150s"}
SLOW = [{"kind": "latency", "target": "workload -> web", "delay": "1ms"}]


@contextmanager
def hanging(home, monkeypatch):
    """A keeper that is stopped, and that the halt's first signal does not wake."""
    keeper = keeper_and_warden(home)[0]
    monkeypatch.setattr(halting, "send_signal", lambda identity, number: None)
    monkeypatch.setattr(halting, "IDLE_ANSWER_SECONDS", 0.05)
    os.kill(keeper, signal.SIGSTOP)
    try:
        yield keeper
    finally:
        with suppress(ProcessLookupError):
            os.kill(keeper, signal.SIGCONT)


@contextmanager
def running(project, *arguments):
    with project.start(*arguments, "--json") as process:
        try:
            yield process
        finally:
            process.kill()


def has_faults(home):
    return any(path.read_text().strip() not in ("", "0") for path in home.glob("clones/*/faults"))


def answers(url):
    try:
        return httpx.get(url).status_code == 200
    except httpx.TransportError:
        return False


def test_every_clone_is_healed_and_lives_on(project, home):
    project.service("web")
    with project.clone() as first, project.clone() as second:
        with (
            first.fault("error", "workload -> web"),
            first.fault("pause", "web"),
            second.fault("kill", "web"),
            second.fault("error", "workload -> web", after="1h"),
        ):
            done = halt_everything(Home(home), then_hold=False)
            assert (len(done.lifted), done.removed, done.problems) == (4, [], [])
            assert answers(first.url("web"))
            assert eventually(lambda: answers(second.url("web")))
        assert not has_faults(home)


@pytest.mark.soak
def test_a_trial_whose_process_is_stopped_is_ended_and_journalled(project, home, tmp_path):
    project.service("web")
    files = [project.experiment(name, workload=LONG, faults=SLOW) for name in ("a", "b")]
    with running(project, "trial", *files) as trial:
        assert eventually(lambda: has_faults(home), 60)
        trial.send_signal(signal.SIGSTOP)
        (clone,) = Registry(Home(home)).all(None)
        assert "belongs to a trial" in project.run("fault", "add", clone.name, "kill", "web", code=2).stderr

        done = project.json("halt", cwd=tmp_path)
        assert ([each["experiment"] for each in done["trials"]], done["removed"]) == (files[:1], [])
        assert leftovers(home) == []
        (entry,) = project.load().journal()
        assert (entry.verdict, entry.reason[:23]) == ("invalid", "the trial was halted by")
        assert [fault.fired for fault in entry.faults] == [None]

        trial.send_signal(signal.SIGCONT)
        stdout, stderr = trial.communicate()
    assert trial.returncode == 3
    assert [(each["id"], each["reason"]) for each in json.loads(stdout)["trials"]] == [(entry.id, entry.reason)]
    assert f"{files[1]} was not tried" in stderr


@pytest.mark.soak
def test_an_unfinished_trial_proves_nothing_and_can_be_shared(project, home, tmp_path, monkeypatch):
    project.service("web")
    (project.root / "envclone.yaml").write_text("policy: {ladder: true}")
    green = project.experiment("green", workload=LONG, faults=[{"kind": "restart", "target": "web"}])
    yellow = project.experiment("yellow", workload=LONG, faults=SLOW)

    def assert_nothing_is_proved():
        assert "policy.ladder" in project.run("trial", yellow, code=4).stderr
        refusal = project.run("graduate", green, code=3)
        assert "needs 3 more" in refusal.stdout + refusal.stderr

    with running(project, "trial", green) as trial:
        assert eventually(lambda: has_faults(home), 60)
        assert_nothing_is_proved()
        project.run("halt")
        trial.communicate(timeout=60)
    assert_nothing_is_proved()

    project.run("journal", "export", str(shared := tmp_path / "shared.jsonl"))
    monkeypatch.setenv("ENVCLONE_HOME", str(tmp_path / "another home"))
    project.run("journal", "import", str(shared))
    assert_nothing_is_proved()
    assert project.json("journal")["trials"][0]["faults"][0]["fired"] is None


@pytest.mark.soak
@pytest.mark.parametrize("phase", ["starting", "warmup", "probe"])
def test_a_trial_is_ended_in_any_phase(project, home, phase):
    sign = project.root / "reached"
    wait = ["sh", "-c", 'touch "$0"; sleep 150', str(sign)]
    project.service("web", run={"command": wait, "ready_within": "150s"} if phase == "starting" else {})
    keys = {"workload": {"target": "web.api", "count": 1, "warmup": "150s" if phase == "warmup" else 0}}
    if phase == "probe":
        keys |= {"probes": {"p": {"command": wait, "within": "150s"}}, "expect": ["p == 0"]}
    with running(project, "trial", project.experiment(**keys)) as trial:
        assert eventually(lambda: sign.exists() or (phase == "warmup" and any(home.glob("clones/*/results.jsonl"))), 60)
        project.run("halt")
        stdout, _ = trial.communicate(timeout=60)
    (result,) = json.loads(stdout)["trials"]
    assert (trial.returncode, result["verdict"], result["reason"][:20]) == (3, "invalid", "the trial was halted")
    assert [entry.id for entry in project.load().journal()] == [result["id"]]
    assert leftovers(home) == []


@pytest.mark.soak
def test_ci_goes_no_further(project, home):
    project.service("web")
    for name in ("a", "b"):
        project.experiment(name, workload=LONG, faults=SLOW)
    with running(project, "ci", "--all") as job:
        assert eventually(lambda: has_faults(home), 60)
        project.run("halt")
        stdout, _ = job.communicate(timeout=60)
    assert job.returncode == 3
    assert "b.yaml was not tried" in stdout


def test_a_halt_between_a_trials_admission_and_its_clone_is_not_missed(project, home, monkeypatch):
    project.service("web")

    def admit(*arguments):
        halt_everything(Home(home), then_hold=True)
        return admit_trial(*arguments)

    monkeypatch.setattr("envclone.api.cloning.admit_trial", admit)
    result = project.trial(workload=LONG, faults=SLOW)
    assert (result.verdict, result.reason[:20], result.services) == ("invalid", "the trial was halted", {})


def test_a_stopped_keeper_is_woken_and_heals_its_clone(project, home):
    project.service("web")
    with project.clone() as clone, clone.fault("pause", "web"):
        os.kill(keeper_and_warden(home)[0], signal.SIGSTOP)
        assert project.run("halt").stdout == f"lifted pause on web in {clone.name}\n"
        assert answers(clone.url("web"))


def test_a_slow_keeper_keeps_its_clone(project, home, monkeypatch):
    project.service("web")
    with project.clone() as clone, clone.fault("pause", "web"), hanging(home, monkeypatch) as keeper:
        threading.Timer(1.5, os.kill, (keeper, signal.SIGCONT)).start()
        done = halt_everything(Home(home), then_hold=False)
        assert (len(done.lifted), done.removed, done.problems) == (1, [], [])
        assert answers(clone.url("web"))


def test_a_clone_with_no_fault_stays_though_its_keeper_hangs(project, home, monkeypatch):
    project.service("web")
    monkeypatch.setattr(halting, "ANSWER_SECONDS", 0.05)
    with project.clone() as clone:
        with clone.fault("pause", "web"):
            pass
        assert eventually(lambda: not has_faults(home))
        with hanging(home, monkeypatch):
            assert halt_everything(Home(home), then_hold=False) == halting.Halt()
        assert answers(clone.url("web"))


def test_a_clone_with_a_fault_is_removed_if_its_keeper_hangs(project, home, monkeypatch):
    project.service("web")
    monkeypatch.setattr(halting, "ANSWER_SECONDS", 0.05)
    with project.clone() as clone:
        service = httpx.get(clone.url("web")).json()["pid"]
        with clone.fault("pause", "web"), hanging(home, monkeypatch):
            (removed,) = halt_everything(Home(home), then_hold=False).removed
    assert (removed["clone"], removed["reason"]) == (clone.name, "its keeper did not answer")
    assert not is_alive(service)
    assert leftovers(home) == []


@pytest.mark.soak
def test_containers_are_healed(project, home, images, docker_api):
    run = {"image": images.python, "command": ["python3", "-m", "http.server", "8000"]}
    project.contract("web", source=False, run=run, provides={"api": {"protocol": "http", "port": 8000}})
    with project.clone(runtime="docker") as clone:
        for kind in ("pause", "kill"):
            with (
                clone.fault("error", "workload -> web"),
                clone.fault("command", "web", run="touch /tmp/broken", undo="rm /tmp/broken"),
                clone.fault(kind, "web"),
            ):
                done = project.json("halt")
                assert (len(done["lifted"]), done["removed"]) == (3, [])
                assert eventually(lambda: answers(clone.url("web")))


@pytest.mark.soak
def test_a_graceful_stop_is_cut_short(project, home):
    command = f"trap '' TERM; {sys.executable} -S service.py; exit"
    project.service("web", run={"command": command})
    with project.clone() as clone:
        live = LiveClone(Registry(Home(home)).all(None)[0], Home(home))
        plan = FaultPlan("kill", "web", Kill("SIGTERM"), instances=(("web", 1),), after=0.01)
        ids, _ = live.add_faults([plan], 0)
        assert eventually(lambda: live.faults(ids)[0].state.started)
        assert not halt_everything(Home(home), then_hold=False).removed
        state = live.faults(ids)[0].state
        assert state.ended - state.started < STOP_GRACE
        assert eventually(lambda: answers(clone.url("web")))


def test_a_stuck_fault_is_an_error_and_costs_nobody_their_clone(project):
    project.service("web")
    project.run("up", "--name", "mine")
    try:
        project.run("fault", "add", "mine", "pause", "web")
        mistyped = project.run("fault", "add", "mine", "command", "web", "run=exit 3", "undo=exit 7", code=5)
        assert "code 7" in mistyped.stderr
        assert "code 3" in mistyped.stderr
        done = project.run("halt", code=5)
        assert done.stdout == "lifted pause on web in mine\n"
        assert "mine: the fault command on web could not be lifted" in done.stderr
        assert "envclone fault rm mine 2" in done.stderr
        project.run("fault", "rm", "mine", "2")
        project.run("halt")
    finally:
        project.run("down", "mine")


@pytest.mark.soak
def test_a_trials_command_that_is_not_undone_is_told_of(project, home, tmp_path, monkeypatch):
    monkeypatch.setattr(halting, "TRIAL_ANSWER_SECONDS", 30)
    project.service("web")
    sign = tmp_path / "outside the clone"
    fault = {"kind": "command", "target": "web", "run": ["touch", str(sign)], "undo": "exit 7"}
    with running(project, "trial", project.experiment(workload=LONG, faults=[fault])) as trial:
        assert eventually(sign.exists, 60)
        (problem,) = halt_everything(Home(home), then_hold=False).problems
        trial.communicate(timeout=60)
    assert "the fault command on web" in problem.message
    assert (trial.returncode, leftovers(home)) == (3, [])


def test_faults_are_lifted_though_the_ledger_is_broken(project, home, monkeypatch):
    project.service("web")
    with project.clone() as clone, clone.fault("error", "workload -> web"):
        with monkeypatch.context() as patch:
            patch.setattr("envclone.ledger.database.FORMAT_VERSION", 0)
            done = halt_everything(Home(home), then_hold=False)
        assert answers(clone.url("web"))
    assert "no clone could be removed" in done.problems[0].message


@pytest.mark.soak
def test_a_hold_refuses_trials_and_faults_until_it_is_released(project, home):
    project.service("web")
    file = project.experiment(workload={"target": "web.api", "count": 1})
    assert project.json("halt", "--hold")["hold"].startswith("by ")
    assert "put on hold by " in project.run("trial", file, code=4).stderr
    with project.clone() as clone:
        with pytest.raises(envclone.PolicyError, match="halt --release"), clone.fault("pause", "web"):
            pass
        # As one does that passed the first look just before the hold.
        live = LiveClone(Registry(Home(home)).all(None)[0], Home(home))
        with pytest.raises(envclone.PolicyError):
            live.add_faults([FaultPlan("pause", "web", Pause(), instances=(("web", 1),))], 0)
        assert project.json("halt", "--release")["hold"] is None
        with clone.fault("pause", "web") as fault:
            assert fault.fired == 1
    assert project.load().trial(file).verdict == "held"


UNREADABLE = {
    "empty": lambda path: path.touch(),
    "garbled": lambda path: path.write_bytes(b"\xff\x00"),
    "a folder": lambda path: path.mkdir(),
    "a broken link": lambda path: path.symlink_to("nowhere"),
    "a pipe": os.mkfifo,
}


@pytest.mark.parametrize("make", UNREADABLE.values(), ids=UNREADABLE.keys())
def test_a_hold_that_cannot_be_read_holds(home, make):
    home.mkdir()
    make(home / "hold")
    with pytest.raises(envclone.PolicyError, match="cannot be read"):
        halts.refuse_if_held(Home(home))

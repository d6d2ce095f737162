"""Interrupts at chosen moments, and removals that are slow or partly fail."""

import json
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from envclone.api.managing import Manager
from envclone.cli.tree import cli
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.load import chosen_cluster
from envclone.model.exit_codes import worst_exit_code
from envclone.report import waiting
from envclone.runtimes.process.identity import pid_of
from tests.support.leaks import eventually

ON_IMPORT = """
import os, signal, sys, time

def plainly(*_):
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.01)

def in_a_class():
    type("Made", (), {"part": type("Part", (), {"__set_name__": plainly})()})

def in_a_finalizer():
    type("Dropped", (), {"__del__": plainly})()
    time.sleep(60)

class Finder:
    def find_spec(self, name, *_):
        if name == module:
            sys.meta_path.remove(self)
            globals()[how]()

module, how = sys.argv.pop(1), sys.argv.pop(1)
sys.meta_path.insert(0, Finder())
from envclone.cli.main import main
main()
"""


@pytest.mark.parametrize(
    ("module", "how"),
    [("click", "plainly"), ("envclone.api.managing", "in_a_class"), ("envclone.api.managing", "in_a_finalizer")],
)
def test_ctrl_c_during_an_import_is_an_interrupt_like_any_other(module, how):
    done = subprocess.run(
        [sys.executable, "-c", ON_IMPORT, module, how, "ls", "--json"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (130, "error: interrupted\n")
    assert json.loads(done.stdout)["error"]["code"] == "interrupted"


@pytest.mark.soak
def test_an_interrupted_series_reports_the_trials_that_had_finished(project, tmp_path):
    project.service("web")
    project.experiment("a", workload={"target": "web", "count": 2})
    project.experiment("b", workload={"command": f"touch '{tmp_path}/begun'; sleep 120"}, expect=["exit == 0"])
    with project.start("trial", "--json") as trial:
        assert eventually((tmp_path / "begun").exists, 60)
        trial.send_signal(signal.SIGINT)
        report = json.loads(trial.communicate()[0])
    assert (trial.returncode, report["error"]["code"]) == (130, "interrupted")
    assert [(each["experiment"], each["verdict"]) for each in report["trials"]] == [("experiments/a.yaml", "held")]


@pytest.mark.soak
def test_a_keeper_that_hangs_is_listed_and_gc_reports_it_though_the_cluster_fails(project, home, monkeypatch):
    project.service("web")
    project.run("up", "--name", "mine")
    (record,) = CloneLedger(Home(home)).all()
    keeper = psutil.Process(pid_of(record.keeper))
    keeper.suspend()
    assert project.json("ls")["clones"][0]["crashed"] is None
    for process in (keeper.parent(), keeper):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    monkeypatch.setenv("KUBECONFIG", str(project.root / "none"))
    monkeypatch.setattr(chosen_cluster, "_flag", "gone")
    assert eventually(lambda: project.json("ls")["clones"][0]["state"] == "forsaken")
    removed, problems = Manager(str(project.root), print).collect()
    assert (removed, len(problems)) == (["mine"], 1)


@pytest.mark.soak
def test_up_says_why_containers_are_not_sealed(project, images):
    project.service("web", run={"runtime": "process"})
    project.contract("idle", run={"image": images.busybox, "command": ["sleep", "120"]})
    told = project.run("up", "--name", "mine", "--runtime", "docker").stdout
    assert "(docker runtime, not sealed: 'web' runs as a process)" in told
    project.run("down", "mine")


def test_down_tells_of_a_long_wait(monkeypatch, capsys):
    def remove_slowly(manager, names):
        assert eventually(lambda: "s: still removing" in capsys.readouterr().err)
        return list(names), []

    monkeypatch.setattr(waiting, "FIRST_SECONDS", 0)
    monkeypatch.setattr(Manager, "remove", remove_slowly)
    assert cli.main(["down", "mine"], standalone_mode=False) == 0
    assert capsys.readouterr() == ("removed mine\n", "")


@pytest.mark.parametrize(
    ("codes", "worst"), [([], 0), ([0, 3], 3), ([3, 1], 1), ([1, 4], 4), ([4, 5], 5), ([5, 130], 130)]
)
def test_the_worst_of_several_exit_codes(codes, worst):
    assert worst_exit_code(codes) == worst

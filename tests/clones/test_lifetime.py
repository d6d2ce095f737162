"""However a clone or its owner ends, nothing is left."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import httpx
import pytest

import envclone
from envclone.ledger.clones import CloneLedger, CloneRecord
from envclone.ledger.home import Home
from tests.support.leaks import eventually, is_alive, keeper_and_warden, leftovers, processes_in

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
# It leaves its parent, its group, its environment and its output, and shrugs off SIGTERM.
DAEMON = (
    "import os, signal; os.fork() and os._exit(0); os.setsid(); signal.signal(signal.SIGTERM, signal.SIG_IGN);"
    "os.closerange(0, 3); os.execve('/bin/sleep', ['sleep', '120'], {})"
)


def test_down_leaves_no_process_port_or_folder(project, home):
    project.service("web", run={"command": "mkdir -p ro/x; chmod 500 ro; sleep 120 & exec ${self.python} service.py"})
    url = project.json("up", "--name", "mine")["services"]["web"]["endpoints"]["api"]
    ports = [urlsplit(url).port, int(httpx.get(url + "/about").json()["env"]["PORT"])]
    assert project.json("down", "mine") == {"removed": ["mine"]}
    assert leftovers(home) == []
    for port in ports:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))


@linux_only
def test_a_daemon_cannot_hide(project, home):
    project.contract("job", run={"command": [sys.executable, "-c", DAEMON], "job": True})
    with project.clone():
        assert eventually(lambda: any(process.name() == "sleep" for process in processes_in(home)))
    assert leftovers(home) == []


def test_a_clone_removes_itself_when_its_time_is_up(project, home):
    project.service("web")
    project.run("up", "--ttl", "500ms")
    assert eventually(lambda: not leftovers(home))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_warden_cleans_up_after_the_keeper(project, home, number):
    project.service("web")
    project.run("up")
    os.kill(keeper_and_warden(home)[0], number)
    assert eventually(lambda: not leftovers(home))


def test_the_keeper_cleans_up_without_its_warden(project, home):
    project.service("web")
    project.run("up")
    keeper, warden = keeper_and_warden(home)
    os.kill(warden, signal.SIGKILL)
    assert eventually(lambda: not is_alive(warden))
    os.kill(keeper, signal.SIGTERM)
    assert eventually(lambda: not leftovers(home))


def forsake(home):
    keeper, warden = keeper_and_warden(home)
    for pid in (warden, keeper):
        os.kill(pid, signal.SIGKILL)
    assert eventually(lambda: not is_alive(keeper) and not is_alive(warden))


def test_gc_removes_a_forsaken_clone_and_nothing_else(project, home):
    project.service("web")
    project.run("up", "--name", "lost")
    forsake(home)
    assert [clone["state"] for clone in project.json("ls")["clones"]] == ["forsaken"]
    (log,) = home.glob("clones/*/logs/web.1.log")
    with subprocess.Popen(["tail", "-f", log.name], cwd=log.parent, stdout=subprocess.DEVNULL) as bystander:
        assert project.json("gc") == {"removed": ["lost"]}
        assert bystander.poll() is None
        bystander.kill()
    assert leftovers(home) == []


def test_the_next_up_removes_a_forsaken_clone_and_gc_spares_a_live_one(project, home):
    project.service("web")
    project.run("up", "--name", "mine")
    forsake(home)
    url = project.json("up", "--name", "mine")["services"]["web"]["endpoints"]["api"]
    assert project.json("gc") == {"removed": []}
    assert httpx.get(url).status_code == 200
    assert len(list(home.glob("clones/*"))) == 1


def test_down_removes_a_clone_whose_keeper_is_stopped(project, home):
    project.service("web")
    project.run("up", "--name", "mine")
    for pid in keeper_and_warden(home):
        os.kill(pid, signal.SIGSTOP)
    project.run("down", "mine")
    assert leftovers(home) == []


def test_a_clone_ends_if_its_state_folder_is_deleted(project, home):
    project.service("web")
    project.run("up")
    shutil.rmtree(home)
    assert eventually(lambda: not processes_in(home))
    assert not home.exists()


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_an_up_that_is_ended_midway_leaves_nothing(project, home, number, code):
    project.service("web", run={"setup": "sleep 120"})
    with project.start("up") as up:
        assert eventually(lambda: any(process.name() == "sleep" for process in processes_in(home)))
        up.send_signal(number)
        assert "Traceback" not in up.communicate()[1]
    assert up.returncode == code
    assert eventually(lambda: not leftovers(home), 0 if code == 130 else 30)


def test_a_trial_whose_keeper_is_killed_has_no_verdict(project, home):
    project.service("web")
    project.experiment(workload={"target": "web", "duration": "5m"})
    with project.start("trial") as trial:
        assert eventually(lambda: list(home.glob("clones/*/results.jsonl")))
        os.kill(keeper_and_warden(home)[0], signal.SIGKILL)
        assert "no longer running" in trial.communicate()[1]
    assert trial.returncode == 5
    assert eventually(lambda: not leftovers(home))


def test_a_name_that_is_taken_leaves_its_clone_alone(project):
    project.service("web")
    with project.clone(name="mine") as clone:
        with pytest.raises(envclone.InputError, match="already has a clone named 'mine'"):
            project.clone(name="mine")
        assert httpx.get(clone.url("web")).status_code == 200


def test_a_state_folder_too_deep_for_a_socket_address(project, home, monkeypatch):
    monkeypatch.setenv("ENVCLONE_HOME", str(home / ("deep é " * 20)))
    project.service("web")
    with project.clone() as clone:
        assert "ENVCLONE_WEB_API_URL" in clone.env


def test_a_forked_child_does_not_keep_a_killed_callers_clone(project, home):
    project.service("web")
    script = "import envclone, os;"
    script += "c = envclone.Project.load().clone(); os.fork() and os.kill(os.getpid(), 9); os.read(0, 1)"
    with subprocess.Popen([sys.executable, "-c", script], cwd=project.root, stdin=subprocess.PIPE) as caller:
        assert caller.wait() == -signal.SIGKILL
        assert eventually(lambda: not leftovers(home))


def test_a_clone_of_another_machine_is_left_until_it_expires(project, home):
    Home(home).create()
    for name, expires in (("running", time.time() + 3600), ("expired", 0)):
        record = CloneRecord(name, "/there", name, "me", "process", False, "running", "elsewhere", "1:0", 0, expires)
        CloneLedger(Home(home)).add(record, [])
    assert project.json("gc") == {"removed": ["expired"]}

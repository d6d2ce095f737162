"""A clone of containers that loses its hub, or its place in the ledger."""

import os
import shutil
import signal

import pytest

from envclone.ledger.home import Home
from envclone.runtimes.containers.owner import Owner
from tests.support.agents import compose_agent
from tests.support.leaks import eventually, is_alive, keeper_and_warden, leftovers, on_engine

# The command outlasts the hub, and then succeeds.
OUTLAST = "touch began; while [ ! -e go ]; do sleep 0.02; done"


@pytest.fixture
def web(project, images):
    project.write("compose.yaml", {"services": {"web": compose_agent(images, volumes=["/data"])}})
    return project


def kill_hub(home, api):
    (hub,) = (name for kind, name in on_engine(home, api) if kind == "container" and name.endswith("hub"))
    api.kill(hub)


@pytest.mark.soak
def test_a_clone_goes_with_its_hub(web, home, docker_api):
    web.run("up")
    kill_hub(home, docker_api)
    assert eventually(lambda: not leftovers(home, docker_api))


@pytest.mark.soak
def test_a_trial_that_loses_its_hub_has_no_verdict(web, home, docker_api):
    web.experiment(workload={"command": OUTLAST}, expect=["exit == 0"])
    with web.start("trial") as trial:
        assert eventually((web.root / "began").exists)
        kill_hub(home, docker_api)
        web.write("go", "")
        stdout, stderr = trial.communicate()
    assert (trial.returncode, "held" in stdout) == (5, False), stdout + stderr
    assert "hub" in stderr.partition("error:")[2]
    assert "Error(" not in stderr
    assert [past.verdict for past in web.load().journal()] == ["invalid"]
    assert eventually(lambda: not leftovers(home, docker_api))


@pytest.mark.soak
def test_gc_goes_by_label_when_the_ledger_and_the_folder_are_gone(web, home, docker_api):
    web.run("up")
    pids = keeper_and_warden(home)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in pids:
            os.kill(pid, number)
    assert eventually(lambda: not any(map(is_alive, pids)))
    for path in home.glob("ledger*"):
        path.unlink()
    shutil.rmtree(home / "clones")
    assert {kind for kind, _ in on_engine(home, docker_api)} >= {"container", "network"}
    assert len(web.json("gc")["removed"]) == 1
    assert leftovers(home, docker_api) == []


@pytest.mark.soak
def test_a_clone_goes_when_its_state_folder_is_deleted(web, home, docker_api):
    web.run("up")
    (clone,) = (home / "clones").iterdir()
    shutil.rmtree(home)
    mine = {"label": f"envclone.clone={clone.name}"}
    assert eventually(lambda: not docker_api.networks(filters=mine) and not docker_api.volumes(filters=mine)["Volumes"])
    assert docker_api.containers(all=True, filters=mine) == []


def test_gc_spares_a_container_that_only_inherited_the_labels(web, home, docker_api, images):
    web.run("up")
    labels = Owner.of(Home(home), next((home / "clones").iterdir()).name).labels
    theirs = docker_api.create_container(images.busybox, labels=labels)
    try:
        web.run("down", "--all")
        assert web.json("gc")["removed"] == []
        assert docker_api.inspect_container(theirs)["State"]["Status"] == "created"
    finally:
        docker_api.remove_container(theirs, force=True)

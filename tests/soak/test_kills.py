"""Kills at seeded moments of the shop's life."""

import os
import random
import signal
import time
from contextlib import suppress

import psutil
import pytest

from envclone.runtimes.containers.owner import Owner
from tests.support.leaks import bound_addresses, eventually, keepers, leftovers, processes_in

pytestmark = [pytest.mark.soak, pytest.mark.timeout(300)]

POINTS = 60
KILLS = [
    ("cli", signal.SIGINT),
    ("cli", signal.SIGTERM),
    ("cli", signal.SIGKILL),
    ("keeper", signal.SIGTERM),
    ("keeper", signal.SIGKILL),
    ("cli warden keeper", signal.SIGKILL),
]
PROMISED_SECONDS = 5
# About how long each command takes once its keeper exists.
SECONDS = {"process": {"up": 1.6, "trial": 4.5, "down": 0.2}, "docker": {"up": 4.5, "trial": 9, "down": 1.2}}


@pytest.fixture
def shop(project):
    project.run("init", "--example")
    project.experiment(
        "slow-stock",
        workload={
            "target": "gateway",
            "count": 40,
            "request": {"method": "POST", "path": "/orders", "json": {"sku": "A1"}},
        },
        faults=[{"kind": "pause", "target": "mailer"}, {"kind": "restart", "target": "stock", "after": "300ms"}],
        probes={"slow": {"command": "cd $ENVCLONE_HOME; sleep 0.5; echo 0"}},
        expect=["slow == 0"],
    )
    return project


def listening_ports(home):
    return {address.port for address in bound_addresses(processes_in(home))}


@pytest.fixture(scope="module")
def bystander(images, docker_api):
    """Named and labelled like the container of a clone, but of another state folder."""
    owner = Owner(os.urandom(6).hex(), os.urandom(8).hex())
    container = docker_api.create_container(
        images.busybox, ["sleep", "86400"], name=owner.name("stock"), labels=owner.labels, network_disabled=True
    )
    try:
        docker_api.start(container)
        yield container
    finally:
        docker_api.remove_container(container, force=True)


@pytest.mark.parametrize("point", range(POINTS))
def test_nothing_is_left_after_a_kill_and_one_gc(shop, home, point):
    kill_and_collect(shop, home, point, "process")


@pytest.mark.parametrize("point", range(POINTS))
def test_nothing_is_left_on_the_engine_but_a_bystander(shop, home, point, images, docker_api, bystander, monkeypatch):
    monkeypatch.setenv("SHOP_BASE_IMAGE", images.python)
    kill_and_collect(shop, home, point, "docker", docker_api)
    assert docker_api.inspect_container(bystander)["State"]["Status"] == "running"


def kill_and_collect(shop, home, point, runtime, api=None):
    shop.write("envclone.yaml", {"runtime": runtime})
    rng = random.Random(point)
    victims, number = KILLS[point % len(KILLS)]
    command = rng.choice([["up", "--name", "c"], ["trial"], ["trial"], ["down", "c"]])
    if command[0] == "down":
        shop.run("up", "--name", "c")
    with shop.start(*command) as cli:
        caller = psutil.Process(cli.pid)
        assert eventually(lambda: "keeper" in keepers(home) or cli.poll() is not None)
        ports = listening_ports(home)
        time.sleep(rng.uniform(0, SECONDS[runtime][command[0]]))
        ports |= listening_ports(home)
        processes = keepers(home) | {"cli": caller}
        for victim in victims.split():
            with suppress(KeyError, psutil.NoSuchProcess):
                processes[victim].send_signal(number)
        cli.communicate()
    if command == ["trial"] and victims == "cli":
        assert eventually(lambda: not leftovers(home, api), PROMISED_SECONDS), "a trial needs no gc"
    shop.run("gc")
    # A kill that came after `up` had finished, or before `down` had begun, rightly leaves a working clone.
    if victims == "cli" and [clone["state"] for clone in shop.json("ls")["clones"]] == ["running"]:
        assert command != ["trial"]
        shop.run("down", "c")
    assert eventually(lambda: not leftovers(home, api), 0.5), leftovers(home, api)
    assert not ports & {c.laddr.port for c in psutil.net_connections() if c.laddr and c.pid}

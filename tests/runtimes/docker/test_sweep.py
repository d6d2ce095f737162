import os
import random
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from docker.errors import NotFound
from docker.types import Mount

from envclone.ledger.home import Home
from envclone.runtimes.containers.owner import Owner
from envclone.runtimes.docker.pending import unanswered
from envclone.runtimes.docker.sweep import orphans, sweep
from tests.runtimes.docker.engine_rig import real_engine

CREATOR = """
import itertools, os, sys, threading
from docker.types import Mount
from envclone.ledger.home import Home
from envclone.runtimes.docker.endpoint import find_endpoint
from envclone.runtimes.docker.engine import Engine
from envclone.runtimes.containers.owner import Owner

owner = Owner.of(Home.of_user(), sys.argv[1])
api = Engine(find_endpoint(os.environ), owner).api

def containers(lane):
    for number in itertools.count():
        name = owner.name(f"{lane}-{number}")
        config = api.create_host_config(mounts=[Mount("/bin", name, labels=owner.labels)], network_mode="none")
        api.create_container(sys.argv[2], ["true"], name=name, labels=owner.labels, host_config=config)

for lane in range(3):
    threading.Thread(target=containers, args=(lane,)).start()
print(flush=True)
api.create_network(owner.name("net"), labels=owner.labels, internal=True)
"""


@pytest.fixture
def engine(images):
    return real_engine()


@pytest.fixture
def new_owner(engine, home):
    owners = []

    def make(folder=home, clone_id=None):
        owners.append(Owner.of(Home(folder), clone_id or os.urandom(6).hex()))
        return owners[-1]

    yield make
    for owner in owners:
        sweep(engine, owner, unsettled=False)
    shutil.rmtree(Home(home).clones, ignore_errors=True)


def remains(api, owner):
    named = {"name": f"envclone-{owner.clone_id}"}
    return [*api.containers(all=True, filters=named), *api.networks(filters=named), *api.volumes(named)["Volumes"]]


def test_names_are_valid_and_distinct():
    names = [Owner("0123456789ab", "home").name(part) for part in ("a-b", "a b", "a/b", "é", "x" * 99, "x" * 98)]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"envclone-0123456789ab-[\w.-]{1,41}", name, re.ASCII) for name in names)


def test_all_that_is_the_clones_goes_and_nothing_else(engine, images, new_owner, home, tmp_path):
    api, owner, sibling = engine.api, new_owner(), new_owner()
    namesake = new_owner(tmp_path / "other home", owner.clone_id)
    network = api.create_network(owner.name("net"), labels=owner.labels, internal=True)["Id"]

    def run(whose, name, *mounts):
        config = api.create_host_config(network_mode=network, mounts=list(mounts))
        made = api.create_container(
            images.busybox, ["sleep", "600"], name=name, labels=whose.labels, host_config=config
        )
        api.start(made["Id"])
        return made["Id"]

    paused = run(owner, owner.name("a"), Mount("/a", owner.name("data"), labels=owner.labels), Mount("/b", None))
    api.pause(paused)
    volumes = [mount["Name"] for mount in api.inspect_container(paused)["Mounts"]]
    bystander = run(namesake, namesake.name("b"))
    kept = api.create_volume(sibling.name("data"), labels=sibling.labels)["Name"]
    assert orphans(engine, Home(home)) == {owner.clone_id, sibling.clone_id}

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: sweep(engine, owner, unsettled=False), range(3)))

    assert [thing["Id"] for thing in remains(api, owner)] == [bystander]
    for volume in volumes:
        with pytest.raises(NotFound):
            api.inspect_volume(volume)
    assert api.inspect_container(bystander)["State"]["Running"]
    assert api.inspect_volume(kept)
    assert orphans(engine, Home(home)) == {sibling.clone_id}


def test_nothing_appears_after_a_creator_is_killed(engine, images, new_owner):
    moments, owners, under_way = random.Random(1), [new_owner() for _ in range(3)], 0
    for owner in owners:
        command = [sys.executable, "-c", CREATOR, owner.clone_id, images.busybox]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as creator:
            creator.stdout.readline()
            time.sleep(moments.uniform(0.01, 0.15))
            creator.kill()
        under_way += len(unanswered(owner.pending))
        sweep(engine, owner, unsettled=True)
    # The engine gets the time for one more create, to finish any that was missed.
    other = new_owner()
    engine.api.create_container(images.busybox, ["true"], name=other.name("one"), labels=other.labels)
    assert under_way
    assert [remains(engine.api, owner) for owner in owners] == [[]] * len(owners)


def test_a_call_that_was_noted_but_never_sent_holds_nothing_up(engine, images, new_owner):
    owner = new_owner()
    owner.pending.mkdir(parents=True)
    (owner.pending / "note").write_text(f'["containers", "{owner.name("web")}", "{images.busybox}"]')
    sweep(engine, owner, unsettled=True)
    assert (remains(engine.api, owner), unanswered(owner.pending)) == ([], {})


def test_without_notes_it_keeps_watch(engine, new_owner, monkeypatch):
    owner, listing, late = new_owner(), engine.api.volumes, []

    def list_and_then_create(**options):
        found = listing(**options)
        late.append(late or engine.api.create_volume(owner.name("late"), labels=owner.labels))
        return found

    with monkeypatch.context() as patch:
        patch.setattr(engine.api, "volumes", list_and_then_create)
        sweep(engine, owner, unsettled=True)
    assert remains(engine.api, owner) == []

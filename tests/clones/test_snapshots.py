"""The store of snapshots, with no clone running."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from envclone.clones.registry import Registry
from envclone.clones.scratch import link_tree
from envclone.clones.snapshots import Snapshots
from envclone.ledger.clones import CloneRecord
from envclone.ledger.home import Home
from envclone.model.errors import InputError

CLONE = CloneRecord("0" * 12, "/shop", "mine", "ann", "process", False, "running", "here", "1:1", 0, 0, {"db": {}})


@pytest.fixture
def store(home):
    return Snapshots(Home(home))


def holding(text):
    def capture(folder):
        folder.mkdir()
        (folder / "rows").write_text(text)
        (folder / "empty").mkdir()
        (folder / "link").symlink_to("rows")

    return capture


def rows(store, name, project="/shop"):
    with store.opened(project, name) as (_, state):
        return (state / "rows").read_text()


def test_names_belong_to_their_project_and_are_no_paths(store, home):
    for name in ("a", "A", "a/../../b", "café"):
        store.add(CLONE, name, "ann", holding(name))
    store.add(replace(CLONE, project="/other"), "a", "ann", holding("other"))
    assert [rows(store, each.name) for each in store.all("/shop")[0]] == ["a", "A", "a/../../b", "café"]
    assert rows(store, "a", "/other") == "other"
    assert store.project_of(None, "A") == "/shop"
    with pytest.raises(InputError, match="a project that has one: /shop, /other"):
        store.project_of(None, "a")
    assert {path.stat().st_mode & 0o777 for path in (home / "snapshots").iterdir()} == {0o700}


@pytest.mark.parametrize("name", ["", "two words", "-x", "../up", "x" * 101, "a\n"])
def test_a_bad_name_is_refused_before_anything_is_copied(store, name):
    with pytest.raises(InputError, match="cannot name a snapshot"):
        store.add(CLONE, name, "ann", pytest.fail)


def test_of_two_that_take_one_name_at_once_the_later_is_refused(store):
    def overtaken(folder):
        store.add(CLONE, "seeded", "bob", holding("first"))
        holding("second")(folder)

    with pytest.raises(InputError, match="already has a snapshot named 'seeded'"):
        store.add(CLONE, "seeded", "ann", overtaken)
    assert rows(store, "seeded") == "first"


def test_gc_takes_what_a_killed_writer_left_and_spares_a_living_one(store, home):
    program = """if True:
        from envclone.clones.scratch import scratch_folder
        from envclone.ledger.home import Home
        with scratch_folder(Home.of_user()) as folder:
            (folder / "half").touch()
            print(flush=True)
            input()
    """
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert Registry(Home(home)).collect() == ([], [])
        assert len(list(home.glob("scratch/*/half"))) == 1
        writer.kill()
    assert Registry(Home(home)).collect() == (["an unfinished copy of a clone's state"], [])
    assert list(home.glob("scratch/*")) == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root's services can have files of other users")
def test_the_state_that_a_clone_keeps_for_its_resets_has_its_owners(tmp_path):
    (data := tmp_path / "state/data").mkdir(parents=True)
    os.chown(data, 999, 998)
    link_tree(tmp_path / "state", tmp_path / "origin")
    found = (tmp_path / "origin/data").stat()
    assert (found.st_uid, found.st_gid) == (999, 998)


def test_removal_waits_for_whoever_is_reading(store, home):
    store.add(CLONE, "seeded", "ann", holding("rows"))
    with ThreadPoolExecutor(1) as thread, store.opened("/shop", "seeded") as (_, state):
        removal = thread.submit(store.remove, "/shop", "seeded")
        with pytest.raises(TimeoutError):
            removal.result(0.2)
        assert (state / "rows").read_text() == "rows"
    removal.result()
    assert list(home.glob("snapshots/*")) == []


def stating(**values):
    def edit(place):
        manifest = place / "manifest.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | values))

    return edit


def test_a_key_that_a_later_release_adds_is_ignored(store, home):
    store.add(CLONE, "seeded", "ann", holding("rows"))
    stating(envclone="9.0", expires=1)(next(home.glob("snapshots/*")))
    assert rows(store, "seeded") == "rows"


def test_the_snapshot_of_a_project_that_is_gone_can_be_removed(store):
    store.add(CLONE, "seeded", "ann", holding("rows"))
    with pytest.raises(InputError, match="/shop, which is gone, has one; outside any project"):
        store.project_of("/moved", "seeded")
    store.remove(store.project_of(None, "seeded"), "seeded")
    assert store.all(None) == ([], [])


DAMAGE = {
    "a file is lost": (lambda place: (place / "state/rows").unlink(), "its files have changed"),
    "all state is lost": (lambda place: shutil.rmtree(place / "state"), "its files have changed"),
    "a file is cut short": (lambda place: (place / "state/rows").write_text("r"), "its files have changed"),
    "the manifest is no object": (lambda place: (place / "manifest.json").write_text("[]"), "manifest cannot be read"),
    "the manifest is lost": (lambda place: (place / "manifest.json").unlink(), "manifest cannot be read"),
    "a file is renamed": (lambda place: (place / "state/rows").rename(place / "state/x"), "its files have changed"),
    "an empty folder is lost": (lambda place: (place / "state/empty").rmdir(), "its files have changed"),
    "a link is lost": (lambda place: (place / "state/link").unlink(), "`envclone snapshots rm seeded`"),
    "a later format": (stating(format=2, envclone="9.0", size=None), "seeded has format 2.*upgrade envclone to 9.0"),
    **{
        f"{key} is {value}": (stating(**{key: value}), "manifest cannot be read")
        for key, value in (("format", 0), ("size", "x"), ("created", 1e99), ("services", "db"), ("name", None))
    },
}


@pytest.mark.parametrize(("damage", "message"), DAMAGE.values(), ids=DAMAGE.keys())
def test_a_damaged_snapshot_is_refused_and_can_be_removed(store, home, damage, message):
    store.add(CLONE, "seeded", "ann", holding("rows"))
    damage(next(home.glob("snapshots/*")))
    with pytest.raises(InputError, match=message):
        rows(store, "seeded")
    assert sum(map(len, store.all("/shop"))) == 1
    store.remove(store.project_of("/shop", "seeded"), "seeded")
    assert store.all(None) == ([], [])

"""The ledger on a disk that is really full, or read-only. tests/soak/test_full_disk.py has the commands."""

import subprocess
import sys

import pytest

from envclone.clones.keeper.fault_tally import note_open_faults
from envclone.clones.outside_faults import open_faults
from envclone.ledger import halts
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.ledger.journal import Journal
from envclone.model.errors import CloneError
from tests.ledger.test_ledger import record
from tests.support.disks import small_disk
from tests.support.leaks import is_whole

KILLED_WRITER = """
import os, sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
connection.execute("UPDATE clones SET name = 'renamed'")
os._exit(0)
"""


@pytest.fixture(params=["blocks", "inodes"])
def disk(request, tmp_path):
    with small_disk(tmp_path, request.param) as disk:
        yield disk


@pytest.fixture
def state(disk):
    (state := Home(disk.root / "state")).create()
    return state


def names(state):
    return [each.name for each in CloneLedger(state).all()]


def test_a_full_disk_takes_no_new_clone_but_lets_each_old_one_go(disk, state):
    ledger = CloneLedger(state)
    for name in "abc":
        ledger.add(record(name, name), [("process", "1:0")])
    disk.fill()
    with pytest.raises(CloneError, match="no room left on the disk"):
        ledger.add(record("d", "d"), [])
    for name in "abc":
        disk.fill()
        assert name in names(state)
        ledger.forget(name)
    assert names(state) == []
    disk.empty()
    assert is_whole(state.path)


def test_a_ledger_that_never_got_its_tables_is_empty(disk, state):
    disk.fill()
    assert names(state) == []


def test_what_a_killed_writer_left_in_the_log_is_read(disk, state):
    CloneLedger(state).add(record("a", "old"), [])
    subprocess.run([sys.executable, "-S", "-c", KILLED_WRITER, state.ledger], check=True)
    (state.path / "ledger.sqlite3-shm").unlink()
    disk.fill()
    assert names(state) == ["renamed"]


def test_a_verdict_is_kept(disk, state):
    journal, entry = Journal(state, "/project"), {"id": "1", "experiment": "it.yaml", "verdict": "invalid"}
    journal.write(entry, 0.0, runner="1:0")
    disk.fill()
    journal.write(entry | {"verdict": "refuted", "reason": "long " * 2000}, 0.0)
    assert [each["verdict"] for each in journal.read(bool, None, None)] == ["refuted"]


def test_a_halt_leaves_its_mark_and_its_hold(disk, state):
    for _ in range(3):
        watch = halts.HaltWatch.from_now(state)
        disk.fill()
        halts.hold(state)
        halts.mark_halt(state)
        assert watch.halt().startswith("halted by ")
    assert "unknown" not in halts.holder(state)


def test_a_clones_faults_are_still_counted(disk, state):
    state.folder_of("a").path.mkdir()
    note_open_faults(state, "a", 0)
    disk.fill()
    for count in (100, 2):
        note_open_faults(state, "a", count)
        assert open_faults(state, "a") == count


def test_a_read_only_ledger_can_be_read(disk, state):
    CloneLedger(state).add(record("a", "old"), [])
    disk.make_read_only()
    assert names(state) == ["old"]
    with pytest.raises(CloneError, match=r"cannot keep state in .*: Read-only file system; set ENVCLONE_HOME"):
        CloneLedger(state).forget("a")

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from envclone.ledger import database
from envclone.ledger.clones import CloneLedger, CloneRecord
from envclone.ledger.home import Home
from envclone.model.errors import CloneError
from tests.support.leaks import ledger_rows, leftovers


def record(clone_id, name):
    return CloneRecord(clone_id, "/project", name, "me", "process", False, "starting", "here", "1:0", 0.0, 1.0)


def test_first_use_by_many_at_once_gives_a_name_to_only_one(tmp_path):
    home = Home(tmp_path / "state?#é")
    home.create()
    with ThreadPoolExecutor(8) as pool:
        added = list(pool.map(lambda n: CloneLedger(home).add(record(str(n), "same"), []), range(8)))
    assert sum(added) == 1
    assert ledger_rows(home.path, "PRAGMA user_version") == [(database.FORMAT_VERSION,)]


def test_a_migration_keeps_what_was_there(tmp_path, monkeypatch):
    home = Home(tmp_path / "state")
    home.create()
    CloneLedger(home).add(record("a", "old"), [("process", "1:0")])
    monkeypatch.setattr(database, "MIGRATIONS", (*database.MIGRATIONS, ("CREATE TABLE later (x)",)))
    monkeypatch.setattr(database, "FORMAT_VERSION", len(database.MIGRATIONS))
    assert CloneLedger(home).all() == [record("a", "old")]
    assert ledger_rows(home.path, "PRAGMA user_version") == [(len(database.MIGRATIONS),)]


def test_a_later_format_is_refused_and_left_alone(project, home):
    project.service("web")
    Home(home).create()
    with closing(sqlite3.connect(Home(home).ledger)) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = Home(home).ledger.read_bytes()
    assert "upgrade envclone" in project.run("up", code=5).stderr
    assert Home(home).ledger.read_bytes() == before


def test_a_damaged_ledger_is_one_message_whose_advice_works(project, home):
    project.service("web")
    clone = project.clone()
    Home(home).ledger.write_text("not a database, though long enough to look like one" * 20)
    assert "damaged (file is not a database); move it away" in project.json("ls", code=5)["error"]["message"]
    Home(home).ledger.rename(home / "damaged")
    project.run("gc")
    assert leftovers(home) == []
    clone.close()


@pytest.mark.parametrize("damage", ["a page", "an entry"])
def test_damage_inside_the_ledger_is_told_as_that(tmp_path, damage):
    (home := Home(tmp_path / "state")).create()
    CloneLedger(home).add(record("a", "old"), [])
    content = home.ledger.read_bytes()
    home.ledger.write_bytes(
        content[:4096].ljust(len(content), b"?") if damage == "a page" else content.replace(b"{}", b"{[")
    )
    with pytest.raises(CloneError, match="since it is damaged"):
        CloneLedger(home).all()

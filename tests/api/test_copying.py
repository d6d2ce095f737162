"""Snapshots, forks and resets of real clones."""

from datetime import datetime

import pytest

from envclone import InputError, PolicyError
from tests.support.notebook import note, notebook, page, write

NEEDS_NOTE = {"workload": {"target": "book.api", "request": {"path": "/needs-note"}, "count": 3, "rate": "5/s"}}


def test_a_fork_has_the_data_and_secrets_but_not_the_memory_and_goes_its_own_way(project):
    notebook(project)
    with project.clone() as original:
        write(original, "seeded")
        with original.fork("copy", ttl="7m") as copy:
            (made,) = (each for each in project.json("ls")["clones"] if each["name"] == "copy")
            lifetime = datetime.fromisoformat(made["expires"]) - datetime.fromisoformat(made["created"])
            assert round(lifetime.total_seconds() / 60) == 7
            assert page(copy) == page(original) | {"memory": []}
            write(copy, "changed")
            assert page(original)["memory"] == [note(original)] == ["seeded"]
            original.close()
            assert (copy.name, note(copy)) == ("copy", "changed")
            copy.reset()
            assert note(copy) == "seeded"


@pytest.mark.soak
def test_a_snapshot_outlives_its_clone_and_a_clone_outlives_its_snapshot(project):
    notebook(project)
    with project.clone() as first:
        write(first, "seeded")
        first.snapshot("seeded")
        write(first, "later")
        first.snapshot("later")
        url = first.url("book")
        first.reset()
        assert (note(first), first.url("book")) == (None, url)
    notebook(project, "added")
    with project.clone(from_="seeded") as second:
        assert project.json("ls")["clones"][0]["services"].keys() == {"book"}
        write(second, "changed")
        second.reset("later")
        assert note(second) == "later"
        project.run("snapshots", "rm", "seeded")
        second.reset()
        assert note(second) == "seeded"
    with pytest.warns(UserWarning, match="nothing of added"), project.clone("book", "added", from_="later") as third:
        assert (note(third), note(third, "added")) == ("later", None)
    with pytest.raises(InputError, match="nothing of added; it has book"):
        project.clone("added", from_="later")
    with pytest.raises(InputError, match="--live"):
        project.clone(from_="later", live=True)


@pytest.mark.soak
def test_a_fork_keeps_the_commits_of_its_original_and_obeys_todays_policy(project):
    notebook(project, version="old")
    project.git("init", "-b", "main")
    project.git("add", ".")
    project.git("commit", "-m", "old")
    with project.clone(with_="book@main") as original:
        notebook(project, version="new")
        project.git("commit", "-am", "new")
        with original.fork() as copy:
            assert page(copy)["version"] == "old"
        project.write("envclone.yaml", {"policy": {"limits": {"clones": 1}}})
        with pytest.raises(PolicyError):
            original.fork()


@pytest.mark.soak
def test_a_trial_in_a_fork_inherits_the_state_and_counts_for_nothing(project):
    notebook(project)
    file = project.experiment(**NEEDS_NOTE)
    assert project.load().trial(file).verdict == "refuted"
    with project.clone(name="mine") as original:
        write(original, "seeded")
        result = project.load().trial(file, fork=original)
    assert (result.verdict, result.fork_of) == ("held", "mine")
    assert result.rerun.endswith("--fork mine")
    assert [finding["status"] for finding in project.json("findings")["findings"]] == ["open"]
    assert project.json("graduate", file, code=1)["trials"] == []


@pytest.mark.soak
def test_a_trial_in_a_fork_leaves_its_experiment_due(project):
    notebook(project)
    fault = {"kind": "latency", "target": "workload -> book", "delay": "1ms"}
    file = project.experiment(faults=[fault], **NEEDS_NOTE)
    with project.clone(name="mine") as original:
        write(original, "seeded")
        assert project.load().trial(file, fork="mine").verdict == "held"
    assert file in project.run("journal", "--due").stdout

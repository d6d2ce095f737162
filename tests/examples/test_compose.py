import pytest

from tests.examples.command_line import files_in, only_trial
from tests.examples.notes import add_note, copy_notes, stored_notes
from tests.support.leaks import eventually

LOST = "lost the database"


@pytest.fixture
def notes(project, images, monkeypatch):
    return copy_notes(project, images, monkeypatch)


def test_a_partition_breaks_the_open_connection_and_no_file_of_the_user_changes(notes):
    before = files_in(notes.root), set(notes.root.rglob("*"))
    with notes.clone() as clone:
        nginx = clone.url("nginx.80")
        assert clone.sealed
        add_note(nginx, "before")
        assert eventually(lambda: stored_notes(nginx) == ["before"])
        assert LOST not in clone.logs("worker")

        with clone.fault("partition", "worker <-> db"):
            assert add_note(nginx, "during") == 202
            assert eventually(lambda: LOST in clone.logs("worker"))
            assert stored_notes(nginx) == ["before"], "web still reaches the database, and the worker does not"
        assert eventually(lambda: stored_notes(nginx) == ["before", "during"])
    assert (files_in(notes.root), set(notes.root.rglob("*"))) == before


@pytest.mark.soak
def test_recovery_from_the_partition_is_measured(notes):
    trial = only_trial(notes.root, "experiments/partition.yaml", "held")
    assert trial["sealed"]
    assert trial["measures"]["failed"] > 0
    assert 0 <= trial["measures"]["recovery"] < 10
    assert trial["measures"]["backlog"] == 0

import pytest

from tests.examples.notes import add_note, copy_notes, stored_notes
from tests.support.leaks import eventually


def store(clone, text):
    add_note(clone.url("nginx.80"), text)
    assert eventually(lambda: text in notes_of(clone))


def notes_of(clone):
    return stored_notes(clone.url("nginx.80"))


@pytest.mark.soak
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_fork_has_postgresqls_rows_and_its_writes_stay_its_own(project, images, monkeypatch):
    with copy_notes(project, images, monkeypatch).clone() as original:
        store(original, "seeded")
        with original.fork() as fork:
            assert notes_of(fork) == ["seeded"]
            store(fork, "in the fork")
            store(original, "in the original")
            assert notes_of(fork) == ["seeded", "in the fork"]
        assert notes_of(original) == ["seeded", "in the original"]

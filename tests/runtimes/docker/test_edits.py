"""In a writable bind mount, data is a snapshot's and code is the working tree's."""

import io
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from envclone.runtimes.containers.files import archive, edits
from envclone.runtimes.containers.files.saved import SavedVolume
from envclone.runtimes.containers.files.sources import Copy
from envclone.runtimes.protocol import StartError
from tests.runtimes.docker.test_storage import write

LONG = "long/" * 30 + "ü.py"
GIVEN = {"main.py": "old", LONG: "old", "data.db": "empty", "__pycache__/main.pyc": "old"}


def digests(project, root):
    return edits.source_digests(Copy(root, False, (), (), True, True), project, project / "state")


def restored(tmp_path, by_clone, by_user, ignored="*.db"):
    project, clone = tmp_path / "project", tmp_path / "clone"
    write(root := project / "app", GIVEN)
    if ignored:
        write(project, {".gitignore": ignored})
        subprocess.run(["git", "init", "-q", project], check=True)
    given = digests(project, root)
    shutil.copytree(root, clone)
    write(clone, {name: text for name, text in by_clone.items() if text is not None})
    for name in (name for name, text in by_clone.items() if text is None):
        (clone / name).unlink()
    size = (tmp_path / "tar").write_bytes(b"".join(archive.finished(archive.tree(clone, "top", (), Path()))))
    write(root, by_user)
    chunks = edits.with_edits(SavedVolume(tmp_path / "tar", size, given), root, "top", digests(project, root), False)
    with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as tar:
        return {m.name.removeprefix("top/"): tar.extractfile(m).read().decode() for m in tar if m.isfile()}


CASES = {
    "edited code is today's": ({"data.db": "rows"}, {LONG: "new"}, {"data.db": "rows", LONG: "new"}),
    "new code arrives": ({}, {"pkg/new.py": "new"}, {"pkg/new.py": "new"}),
    "ignored files are the snapshot's": ({"data.db": "rows"}, {"data.db": "mine", "b.db": ""}, {"data.db": "rows"}),
    "the clone's change to code stays": ({"main.py": "theirs"}, {}, {"main.py": "theirs"}),
    "the same change is no conflict": ({"main.py": "new"}, {"main.py": "new"}, {"main.py": "new"}),
    "bytecode is no conflict": ({"__pycache__/a": "1"}, {"__pycache__/a": "2"}, {"__pycache__/a": "1"}),
}


@pytest.mark.parametrize(("by_clone", "by_user", "changes"), CASES.values(), ids=CASES.keys())
def test_whose_file_it_is(tmp_path, by_clone, by_user, changes):
    assert restored(tmp_path, by_clone, by_user) == GIVEN | changes


def test_a_folder_that_git_ignores_is_all_the_snapshots(tmp_path):
    assert restored(tmp_path, {"data.db": "rows"}, {"data.db": "mine", "main.py": "new"}, "app") == GIVEN | {
        "data.db": "rows"
    }


@pytest.mark.parametrize("ignored", [None, "*"], ids=["no repository", "one that ignores everything"])
def test_where_git_says_nothing_every_file_is_code(tmp_path, ignored):
    assert restored(tmp_path, {}, {"data.db": "mine"}, ignored) == GIVEN | {"data.db": "mine"}


def test_a_mount_of_one_file_is_code_unless_git_ignores_it(tmp_path):
    write(tmp_path, {"main.py": "", "data.db": "", ".gitignore": "*.db"})
    assert [list(digests(tmp_path, tmp_path / name)) for name in ("main.py", "data.db")] == [["."], ["."]]
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    assert [list(digests(tmp_path, tmp_path / name)) for name in ("main.py", "data.db")] == [["."], []]


@pytest.mark.parametrize(("theirs", "verb"), [("theirs", "changed"), (None, "deleted")])
def test_a_file_that_both_have_changed_is_refused(tmp_path, theirs, verb):
    with pytest.raises(StartError, match=rf"{verb} its copy of .*main\.py, and yours has changed"):
        restored(tmp_path, {"main.py": theirs}, {"main.py": "mine"})

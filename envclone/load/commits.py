"""A commit's files in a folder of their own. The working tree, the index and the branches are only read."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple, cast

from envclone.load.documents import MOST_MEGABYTES
from envclone.load.text import MEGABYTE
from envclone.model.errors import InputError, Problem
from envclone.model.suggest import suggest

SUBMODULE, LINK = "160000", "120000"
# Inside a hook, these name the repository that is being committed to, wherever git is then run.
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


@dataclass(frozen=True)
class Commit:
    repository: Path
    """The top of its working tree."""
    hash: str


class _Entry(NamedTuple):
    mode: str
    object: str
    size: int
    path: Path

    @property
    def is_read(self) -> bool:
        return self.mode != SUBMODULE and self.size <= MOST_MEGABYTES * MEGABYTE


def find_commit(folder: Path, ref: str) -> Commit:
    if (top := _git(folder, "rev-parse", "--show-toplevel")) is None:
        raise _refusal(f"{ref!r} cannot be looked up, since {folder} is not in a git repository that git will read")
    found = _git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if found is None or not found.isalnum():
        names = (_git(folder, "for-each-ref", "--format=%(refname:short)") or "").splitlines()
        is_shallow = _git(folder, "rev-parse", "--is-shallow-repository") == "true"
        hint = ". The clone is shallow, so it may have to be fetched first" if is_shallow else ""
        raise _refusal(f"{ref!r} is not a commit here; {suggest(ref, names)}{hint}")
    return Commit(Path(top), found)


def is_ahead(commit: Commit) -> bool:
    """Whether it has changes that the working tree's branch lacks. A shallow clone cannot tell."""
    if _git(commit.repository, "rev-parse", "--is-shallow-repository") == "true":
        return False
    merged = ("--ignore-missing", "--max-count=1", commit.hash, "--not", "HEAD", "MERGE_HEAD", "--")
    return bool(_git(commit.repository, "rev-list", *merged))


def export(commit: Commit, folder: Path) -> None:
    """With the submodules that are at hand. Not `git archive`, since attributes make that skip and rewrite files."""
    # Links come last, so that nothing is written through one.
    entries = sorted(_entries(commit), key=lambda entry: entry.mode == LINK)
    for parent in {entry.path.parent for entry in entries}:
        (folder / parent).mkdir(parents=True, exist_ok=True)
    with TemporaryFile() as wanted:
        # All at once, since waiting for git's answer to each takes longer than writing the file.
        wanted.write("".join(f"{entry.object}\n" for entry in entries if entry.is_read).encode())
        wanted.seek(0)
        with _started(commit.repository, "cat-file", "--batch", "--buffer", stdin=wanted) as git:
            for entry in entries:
                _write(commit, entry, _blob(git, entry) if entry.is_read else b"", folder / entry.path)


def _write(commit: Commit, entry: _Entry, content: bytes, target: Path) -> None:
    """Every folder has been made, so no link can take the place of one."""
    if entry.mode == SUBMODULE:
        target.mkdir(exist_ok=True)
        _export_submodule(Commit(commit.repository / entry.path, entry.object), target)
    elif entry.mode == LINK:
        if not os.path.lexists(target):  # Where case is ignored, another entry may have its name.
            target.symlink_to(os.fsdecode(content))
    else:
        with target.open("wb") as file:
            file.write(content)
            if not entry.is_read:
                file.truncate(entry.size)  # No reader takes a file of this size, so only its size matters.


def _export_submodule(commit: Commit, folder: Path) -> None:
    if (commit.repository / ".git").exists() and _git(commit.repository, "cat-file", "-e", commit.hash) is not None:
        export(commit, folder)


def _entries(commit: Commit) -> Iterator[_Entry]:
    listing = _git(commit.repository, "ls-tree", "-r", "-l", "-z", "--full-tree", commit.hash)
    if listing is None:
        raise _refusal(f"git cannot list the files of {commit.hash}")
    for line in filter(None, listing.split("\0")):
        facts, _, name = line.partition("\t")
        mode, _, object_name, size = facts.split()
        if not Path(name).is_absolute() and not {"..", ".git"} & set(name.split("/")):
            yield _Entry(mode, object_name, int(size) if size.isdigit() else 0, Path(name))


def _blob(git: "subprocess.Popen[bytes]", entry: _Entry) -> bytes:
    answers = cast(IO[bytes], git.stdout)
    size = answers.readline().rstrip().rpartition(b" ")[2]
    if not size.isdigit():
        raise _refusal(f"git does not have the content of {entry.path} at that commit; fetch it first")
    return answers.read(int(size) + 1)[:-1]


def _git(folder: Path, *arguments: str) -> str | None:
    """What it prints, or None if it fails."""
    with _started(folder, *arguments) as git:
        output, _ = git.communicate()
    return None if git.returncode else os.fsdecode(output).removesuffix("\n")


def _started(folder: Path, *arguments: str, stdin: IO[bytes] | int = subprocess.DEVNULL) -> "subprocess.Popen[bytes]":
    environment = {name: value for name, value in os.environ.items() if name not in HOOK_VARIABLES}
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            ["git", *arguments], cwd=folder, env=environment, stdin=stdin, stdout=pipe, stderr=subprocess.DEVNULL
        )
    except FileNotFoundError:
        raise _refusal("reading a commit needs git, which is not installed") from None
    except ValueError:
        raise _refusal("the name of a commit cannot hold a NUL") from None


def _refusal(message: str) -> InputError:
    return InputError(Problem("unknown-ref", message))

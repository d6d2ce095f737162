"""A commit's files in a folder of their own. The working tree, the index and the branches are only read."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple, cast

from envclone.load.documents import MOST_MEGABYTES
from envclone.load.text import MEGABYTE
from envclone.model.errors import InputError, Problem
from envclone.model.suggest import suggest

SUBMODULE, LINK, EXECUTABLE = "160000", "120000", "100755"
# Inside a hook, these name the repository that is being committed to, wherever git is then run.
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


@dataclass(frozen=True)
class Commit:
    repository: Path
    """The top of its working tree, or a bare repository."""
    hash: str


class _Entry(NamedTuple):
    mode: str
    object: str
    size: int
    path: Path

    def is_read(self, *, whole: bool) -> bool:
        return self.mode != SUBMODULE and (whole or self.size <= MOST_MEGABYTES * MEGABYTE)


def find_commit(folder: Path, ref: str) -> Commit:
    if (top := git(folder, "rev-parse", "--show-toplevel")) is None:
        raise _refusal(f"{ref!r} cannot be looked up, since {folder} is not in a git repository that git will read")
    # A fresh checkout has other branches only as the remote's.
    if (found := hash_of(folder, ref) or hash_of(folder, f"refs/remotes/origin/{ref}")) is None:
        is_shallow = git(folder, "rev-parse", "--is-shallow-repository") == "true"
        hint = ". The clone is shallow, so it may have to be fetched first" if is_shallow else ""
        raise _refusal(f"{ref!r} is not a commit here; {suggest(ref, ref_names(folder))}{hint}")
    return Commit(Path(top), found)


def hash_of(repository: Path, ref: str) -> str | None:
    found = git(repository, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    return found if found and found.isalnum() else None


def ref_names(repository: Path) -> list[str]:
    return (git(repository, "for-each-ref", "--format=%(refname:short)") or "").splitlines()


def is_tag(repository: Path, ref: str) -> bool:
    name = ref.removeprefix("refs/").removeprefix("tags/")
    return git(repository, "show-ref", "--verify", "--quiet", f"refs/tags/{name}") is not None


def is_untracked(path: Path) -> bool:
    """Whether it is there, and git knows nothing at or under it."""
    return os.path.lexists(path) and not git(path.parent, "--literal-pathspecs", "ls-files", "--", path.name)


def absent_submodules(commit: Commit) -> list[Path]:
    """Those that `export` leaves empty."""
    if git(commit.repository, "cat-file", "-e", f"{commit.hash}:.gitmodules") is None:
        return []
    absent = []
    for entry in (entry for entry in _entries(commit) if entry.mode == SUBMODULE):
        inner = Commit(commit.repository / entry.path, entry.object)
        absent += [entry.path / path for path in absent_submodules(inner)] if _is_at_hand(inner) else [entry.path]
    return absent


def is_ahead(commit: Commit) -> bool:
    """Whether it has changes that the working tree's branch lacks. A shallow clone cannot tell."""
    if git(commit.repository, "rev-parse", "--is-shallow-repository") == "true":
        return False
    merged = ("--ignore-missing", "--max-count=1", commit.hash, "--not", "HEAD", "MERGE_HEAD", "--")
    return bool(git(commit.repository, "rev-list", *merged))


def export(commit: Commit, folder: Path, *, whole: bool = False) -> None:
    """With the submodules that are at hand. Not `git archive`, since attributes make that skip and rewrite files.

    Unless it is `whole`, a file that is too large for any reader of ours has only its size.
    """
    # Links come last, so that nothing is written through one.
    entries = sorted(_entries(commit), key=lambda entry: entry.mode == LINK)
    for parent in {entry.path.parent for entry in entries}:
        (folder / parent).mkdir(parents=True, exist_ok=True)
    with TemporaryFile() as wanted:
        # All at once, since waiting for git's answer to each takes longer than writing the file.
        wanted.write("".join(f"{entry.object}\n" for entry in entries if entry.is_read(whole=whole)).encode())
        wanted.seek(0)
        with _started(commit.repository, "cat-file", "--batch", "--buffer", stdin=wanted) as process:
            for entry in entries:
                if entry.mode != SUBMODULE:
                    _write(entry, _blob(process, entry) if entry.is_read(whole=whole) else (), folder / entry.path)
                    continue
                (folder / entry.path).mkdir(exist_ok=True)
                if _is_at_hand(inner := Commit(commit.repository / entry.path, entry.object)):
                    export(inner, folder / entry.path, whole=whole)


def _write(entry: _Entry, content: Iterable[bytes], target: Path) -> None:
    """Every folder has been made, so no link can take the place of one."""
    if entry.mode == LINK:
        leads_to = os.fsdecode(b"".join(content))
        if not os.path.lexists(target):  # Where case is ignored, another entry may have its name.
            target.symlink_to(leads_to)
        return
    mode = 0o777 if entry.mode == EXECUTABLE else 0o666
    with os.fdopen(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
        file.writelines(content)
        file.truncate(entry.size)


def _is_at_hand(submodule: Commit) -> bool:
    return (submodule.repository / ".git").exists() and hash_of(submodule.repository, submodule.hash) is not None


def _entries(commit: Commit) -> Iterator[_Entry]:
    listing = git(commit.repository, "ls-tree", "-r", "-l", "-z", "--full-tree", commit.hash)
    if listing is None:
        raise _refusal(f"git cannot list the files of {commit.hash}")
    for line in filter(None, listing.split("\0")):
        facts, _, name = line.partition("\t")
        mode, _, object_name, size = facts.split()
        if not Path(name).is_absolute() and not {"..", ".git"} & set(name.split("/")):
            yield _Entry(mode, object_name, int(size) if size.isdigit() else 0, Path(name))


def _blob(process: "subprocess.Popen[bytes]", entry: _Entry) -> Iterator[bytes]:
    answers = cast(IO[bytes], process.stdout)
    size = answers.readline().rstrip().rpartition(b" ")[2]
    if not size.isdigit():
        raise _refusal(f"git does not have the content of {entry.path} at that commit; fetch it first")
    left = int(size)
    while left:
        if not (piece := answers.read(min(left, MEGABYTE))):
            raise _refusal(f"git stopped in the middle of {entry.path}")
        left -= len(piece)
        yield piece
    answers.read(1)


def git(folder: Path, *arguments: str) -> str | None:
    """What it prints, or None if it fails."""
    with _started(folder, *arguments) as process:
        output, _ = process.communicate()
    return None if process.returncode else os.fsdecode(output).removesuffix("\n")


def git_environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in HOOK_VARIABLES}
    return kept | {"GIT_TERMINAL_PROMPT": "0"}


def _started(folder: Path, *arguments: str, stdin: IO[bytes] | int = subprocess.DEVNULL) -> "subprocess.Popen[bytes]":
    environment = git_environment()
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

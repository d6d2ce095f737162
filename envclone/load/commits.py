"""A commit's files in a folder of their own. The working tree, the index and the branches are only read."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple, cast

from envclone.load.documents import MOST_MEGABYTES
from envclone.load.git import REMOTE_SECONDS, git, run_git, stream_git, unfit_git
from envclone.load.text import MEGABYTE
from envclone.model.errors import InputError, Problem
from envclone.model.suggest import suggest

SUBMODULE, LINK, EXECUTABLE = "160000", "120000", "100755"
TRUST = "--add safe.directory"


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


def top_of_repository(folder: Path, purpose: str) -> Path:
    """`purpose` says what fails if there is none."""
    reply = run_git(folder, "rev-parse", "--show-toplevel")
    if reply.output is not None:
        return Path(reply.output)
    if reply.errors.startswith("fatal: not a git repository"):
        raise _refusal(f"{purpose}, since {folder} is not in a git repository; start one with `git init`")
    # Git prints the command that makes it trust a repository of another user's, as in many CI containers.
    remedy = "".join(f"; if you trust it, run `{line.strip()}`" for line in reply.errors.splitlines() if TRUST in line)
    raise _refusal(f"{purpose}: {reply.complaint}{remedy}")


def find_commit(folder: Path, ref: str) -> Commit:
    top = top_of_repository(folder, f"{ref!r} cannot be looked up")
    # A fresh checkout has other branches only as the remote's.
    if (found := hash_of(folder, ref) or hash_of(folder, f"refs/remotes/origin/{ref}")) is None:
        hint = ". The clone is shallow, so it may have to be fetched first" if is_shallow(folder) else ""
        raise _refusal(unfit_git() or f"{ref!r} is not a commit here; {suggest(ref, ref_names(folder))}{hint}")
    return Commit(top, found)


def hash_of(repository: Path, ref: str) -> str | None:
    found = git(repository, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    return found if found and found.isalnum() else None


def is_shallow(repository: Path) -> bool:
    return git(repository, "rev-parse", "--is-shallow-repository") == "true"


def in_main_worktree(folder: Path) -> Path:
    """The same place in the checkout from which a linked worktree was added."""
    first = (git(folder, "worktree", "list", "--porcelain") or "").partition("\n")[0]
    below = git(folder, "rev-parse", "--show-prefix")
    return Path(first.removeprefix("worktree "), below) if first and below is not None else folder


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
    if is_shallow(commit.repository):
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
        with stream_git(commit.repository, "cat-file", "--batch", "--buffer", stdin=wanted) as process:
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
    _fetch_missing_files(commit)
    listing = git(commit.repository, "ls-tree", "-r", "-l", "-z", "--full-tree", commit.hash)
    if listing is None:
        raise _refusal(f"git cannot list the files of {commit.hash}; in a partial clone, that needs its remote")
    for line in filter(None, listing.split("\0")):
        facts, _, name = line.partition("\t")
        mode, _, object_name, size = facts.split()
        if not Path(name).is_absolute() and not {"..", ".git"} & set(name.split("/")):
            yield _Entry(mode, object_name, int(size) if size.isdigit() else 0, Path(name))


def _fetch_missing_files(commit: Commit) -> None:
    """A partial clone would otherwise call its remote once for each of them."""
    promisors = git(commit.repository, "config", "--type=bool", "--get-regexp", r"^remote\..*\.promisor$") or ""
    for remote in re.findall(r"^remote\.(.*)\.promisor true$", promisors, re.MULTILINE):
        objects = git(commit.repository, "rev-list", "--objects", "--missing=print", "--no-walk", commit.hash, "--")
        if not (missing := re.findall(r"^\?(\w+\n)", f"{objects}\n", re.MULTILINE)):
            return
        options = ("--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none", "--stdin")
        fetch = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet", *options, "--", remote)
        run_git(commit.repository, *fetch, given="".join(missing).encode(), seconds=REMOTE_SECONDS)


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


def _refusal(message: str) -> InputError:
    return InputError(Problem("unknown-ref", message))

"""The private copy of a service's source."""

import glob
import os
import shutil
import stat
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from envclone.graph.plan import SourcePlan

MOST_LINKED_FOLDERS = 8


def git(folder: Path, *arguments: str) -> str | None:
    """Its output; None outside a repository, or without git."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError:
        return None
    return None if done.returncode else os.fsdecode(done.stdout)


def head_commit(folder: Path) -> str | None:
    return (git(folder, "rev-parse", "--verify", "--quiet", "HEAD") or "").strip() or None


def source_files(root: Path, state: Path) -> list[Path]:
    """What git tracks or would add. Outside a repository, or in a folder that git ignores, everything."""
    listed = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if not listed or listed == "./\0":
        return list(walk(root, state))
    files = []
    for path in (root / name for name in dict.fromkeys(listed.split("\0")) if name):
        if not path.is_relative_to(state):
            # A folder in this list is a submodule, or a repository of its own.
            files += source_files(path, state) if path.is_dir() and not path.is_symlink() else [path]
    return files


def walk(top: Path, leave_out: Path | None = None) -> Iterator[Path]:
    """The files, links and empty folders at or under `top`, without following links."""
    if top.is_symlink() or not top.is_dir():
        yield top
    elif entries := sorted(top.iterdir()):
        for entry in entries:
            if entry != leave_out and (leave_out is None or entry.name != ".git"):
                yield from walk(entry, leave_out)
    else:
        yield top


def matches(pattern: str, bases: Iterable[Path], inside: Path) -> list[Path]:
    """What a path or glob names from any of the bases, as far as that is `inside`."""
    found = set()
    for base in bases:
        names = glob.glob(pattern, root_dir=base, recursive=True, include_hidden=True)  # noqa: PTH207 (takes `..`)
        found |= {Path(os.path.normpath(base / name)) for name in (*names, pattern) if os.path.lexists(base / name)}
    return sorted(path for path in found if path.is_relative_to(inside))


def carried_files(source: SourcePlan, pattern: str, state: Path) -> list[Path]:
    tops = matches(pattern, (source.project, source.folder), source.root)
    return [path for top in tops for path in walk(top, state)]


def copy_source(files: Iterable[Path], root: Path, target: Path, state: Path, depth: int = 0) -> None:
    folders: set[Path] = set()
    for path in files:
        copy = target / path.relative_to(root)
        try:
            mode = path.lstat().st_mode
        except FileNotFoundError:
            continue  # Deleted, but still in git's index.
        if copy.parent not in folders:
            copy.parent.mkdir(parents=True, exist_ok=True)
            folders.add(copy.parent)
        if stat.S_ISLNK(mode):
            _copy_link(path, copy, root, state, depth)
        elif stat.S_ISREG(mode):
            shutil.copy2(path, copy)
        elif stat.S_ISDIR(mode):
            copy.mkdir(exist_ok=True)


def _copy_link(link: Path, copy: Path, root: Path, state: Path, depth: int) -> None:
    """A link that leaves the source is replaced by what it leads to, or the clone could write through it."""
    real = Path(os.path.realpath(link))
    if os.path.lexists(copy):
        return
    if real.is_relative_to(root):
        copy.symlink_to(os.path.relpath(real, link.parent))
    elif real.is_file() and os.access(real, os.X_OK) and link.parent.name == "bin":
        copy.symlink_to(real)  # A virtual environment's interpreter finds its library only from where it is.
    elif real.is_file():
        shutil.copy2(real, copy)
    elif real.is_dir() and depth < MOST_LINKED_FOLDERS and not root.is_relative_to(real):
        copy_source(source_files(real, state), real, copy, state, depth + 1)

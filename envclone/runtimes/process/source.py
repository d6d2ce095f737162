"""The private copy of a service's source."""

import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from envclone.graph.plan import ServicePlan, SourcePlan
from envclone.load.git import git
from envclone.load.layout import matches
from envclone.model.enver import Enver

MOST_LINKED_FOLDERS = 8
LARGEST_SCRIPT = 1 << 20


def source_files(root: Path, state: Path) -> list[Path]:
    """What git tracks or would add. Outside a repository, or in a folder that git ignores, everything."""
    if root.is_relative_to(state):
        return list(walk(root, state))  # The tree of a commit.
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


def with_link_targets(paths: Iterable[Path], inside: Path) -> set[Path]:
    """The paths, and the files in the folders that any of them link to."""
    found, unvisited = set[Path](), list(paths)
    while unvisited:
        if (path := unvisited.pop()) not in found:
            found.add(path)
            if path.is_symlink() and path.is_dir() and path.resolve().is_relative_to(inside):
                unvisited += walk(path.resolve())
    return found


def carried_files(source: SourcePlan, pattern: str, state: Path) -> list[Path]:
    tops = matches(pattern, (source.project, source.folder), source.root)
    return [path for top in tops for path in walk(top, state)]


def enver_of(service: ServicePlan) -> Enver | None:
    """None also if its source is outside the commit, as an absolute path or a link can make it."""
    enver, source = service.enver, service.source
    return None if enver and source and not source.root.is_relative_to(enver.top) else enver


def copy_commit(source: SourcePlan, enver: Enver, target: Path, state: Path) -> None:
    """What it carries is in no commit, and so comes from the working tree. It replaces none of the commit's files."""
    copy_source(walk(source.root, state), source.root, target, state)
    project, root, folder = map(enver.in_working_tree, (source.project, source.root, source.folder))
    working = SourcePlan(project, root, folder)
    carried = {path for pattern in source.carry for path in carried_files(working, pattern, state)}
    lacking = [path for path in carried if not os.path.lexists(target / path.relative_to(working.root))]
    copy_source(sorted(lacking), working.root, target, state)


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
            if _names_its_own_place(path):
                _relocate(copy, root, target)
        elif stat.S_ISDIR(mode):
            copy.mkdir(exist_ok=True)


def _names_its_own_place(path: Path) -> bool:
    """The scripts and editable installs of a virtual environment, which would lead back to the user's own."""
    if path.parent.name == "bin":
        return (path.parent.parent / "pyvenv.cfg").is_file() and path.stat().st_size < LARGEST_SCRIPT
    return path.parent.name == "site-packages" and (path.suffix == ".pth" or path.name.startswith("__editable__"))


def _relocate(script: Path, root: Path, target: Path) -> None:
    text = script.read_bytes()
    moved = re.sub(re.escape(os.fsencode(root)) + rb"(?![\w.-])", lambda _: os.fsencode(target), text)
    if moved != text and b"\0" not in text:
        script.chmod(script.stat().st_mode | stat.S_IWUSR)
        script.write_bytes(moved)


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

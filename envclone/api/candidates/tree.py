"""Private copies of the working tree. Each mirrors the tree's whole path, so that `..` and folder names still work."""

import filecmp
import os
import shutil
import stat
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from envclone.clones.scratch import link_tree
from envclone.load.git import git
from envclone.runtimes.process.source import source_files, walk

MOST_LINKS_IN_A_ROW = 8


def top_of(project: Path) -> Path:
    """Its repository; or itself, if git knows none of its files."""
    above = git(project, "rev-parse", "--show-cdup") if git(project, "ls-files", "-co", "--exclude-standard") else None
    return project if above is None else (project / above).resolve()


def tracked_files(top: Path) -> set[Path]:
    return {top / name for name in (git(top, "ls-files", "-z") or "").split("\0") if name}


def files_at(place: Path, state: Path) -> list[Path]:
    """Those that git does not ignore, or all if it ignores the place."""
    try:
        return source_files(place, state) if place.is_dir() else [place] if os.path.lexists(place) else []
    except OSError:
        return []  # Such as a database's folder, which only its container can read.


@dataclass(frozen=True)
class Copy:
    folder: Path

    def of(self, original: Path) -> Path:
        return self.folder / original.relative_to(original.anchor)

    def original(self, path: Path) -> Path:
        return "/" / path.relative_to(self.folder) if path.is_relative_to(self.folder) else path

    def add(self, files: Iterable[Path], top: Path) -> None:
        """A link stays a link: to the copy's own file if it leads to somewhere in `top`."""
        for path in files:
            if os.path.lexists(copy := self.of(path)) or not os.path.lexists(path):
                continue
            mode = path.lstat().st_mode
            copy.parent.mkdir(parents=True, exist_ok=True)
            if stat.S_ISLNK(mode):
                real = Path(os.path.realpath(path))
                copy.symlink_to(os.path.relpath(real, path.parent) if real.is_relative_to(top) else real)
            elif stat.S_ISREG(mode):
                shutil.copy2(path, copy)
            elif stat.S_ISDIR(mode):
                copy.mkdir()

    def lend(self, places: Iterable[Path]) -> list[Path]:
        """Link to those that it lacks, and return them."""
        lent = []
        for place in sorted(places):
            link = self.of(place)
            is_inside = Path(os.path.realpath(link.parent)).is_relative_to(self.folder)
            if is_inside and os.path.lexists(place) and not os.path.lexists(link):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(place)
                lent.append(place)
        return lent


class Base:
    """The working tree, copied once. A candidate's copy shares its files, since git replaces those that it patches."""

    def __init__(self, top: Path, files: Collection[Path], folder: Path) -> None:
        self.top, self._copy = top, Copy(folder)
        self._copy.of(top).mkdir(parents=True, exist_ok=True)
        self._copy.add(sorted(files), top)

    def copy_to(self, folder: Path) -> Copy:
        link_tree(self._copy.of(self.top), (copy := Copy(folder)).of(self.top))
        return copy

    def differences(self, copy: Copy) -> set[Path]:
        """As paths of the working tree. They are read from the disk, so no form of patch can hide one."""
        now = _identities(copy, self.top)
        replaced = (Path(name) for name in now.keys() | self._then.keys() if now.get(name) != self._then.get(name))
        return {path for path in replaced if not _are_alike(self._copy.of(path), copy.of(path))}

    def has_link_at(self, path: Path) -> bool:
        return self._copy.of(path).is_symlink()

    def with_aliases(self, paths: set[Path]) -> set[Path]:
        """Also each name that a link gives one of them."""
        found, new = set(paths), paths
        for _ in range(MOST_LINKS_IN_A_ROW):
            aliases = {
                link / path.relative_to(real) for link, real in self._links for path in new if path.is_relative_to(real)
            }
            found |= (new := aliases - found)
        return found

    @cached_property
    def _then(self) -> dict[str, object]:
        return _identities(self._copy, self.top)

    @cached_property
    def _links(self) -> list[tuple[Path, Path]]:
        links = [path for path in walk(self._copy.of(self.top)) if path.is_symlink()]
        pairs = [(self._copy.original(link), self._copy.original(Path(os.path.realpath(link)))) for link in links]
        # A link to a folder above it would give every file there endless names.
        return [(link, real) for link, real in pairs if not link.is_relative_to(real)]


def _identities(copy: Copy, top: Path) -> dict[str, object]:
    found: dict[str, object] = {}
    unread, start = [str(copy.of(top))], len(str(copy.folder))
    while unread:
        with os.scandir(unread.pop()) as entries:
            for entry in entries:
                if entry.is_symlink():
                    found[entry.path[start:]] = os.readlink(entry)  # noqa: PTH115 (quicker)
                elif entry.is_dir():
                    unread.append(entry.path)
                else:
                    found[entry.path[start:]] = entry.inode()
    return found


def _are_alike(one: Path, other: Path) -> bool:
    if not all(path.is_file() and not path.is_symlink() for path in (one, other)):
        return False
    return one.stat().st_mode == other.stat().st_mode and filecmp.cmp(one, other, shallow=False)

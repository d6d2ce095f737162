"""The files that a build can see, and a digest of them."""

import hashlib
import json
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from envclone.runtimes.docker.builds.ignore import IgnoreRules, Verdict
from envclone.runtimes.docker.marks import Marks, digest

SETTLED_SECONDS = 3
"""A file this young could change again within one tick of its file system's clock."""


@dataclass(frozen=True)
class Survey:
    digest: str
    """Of names, modes, contents and the targets of links."""
    stamp: str
    """Differs after any edit, even one that was undone."""
    files: dict[str, str]
    """The digest of each file, by its path, size and time."""


@dataclass(frozen=True)
class Context:
    folder: Path
    ignore: str
    """The text of its ignore file."""

    def entries(self, marks: Marks) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """In a fixed order, and without our own state, which CI may keep inside a project."""
        return _walk(str(self.folder.resolve()), "", IgnoreRules(self.ignore), Verdict(), str(marks.home.path))

    def survey(self, marks: Marks) -> Survey:
        memory = _FileDigests(marks.digests / digest(f"{self.folder}\0{self.ignore}"))
        total, stamp, files = hashlib.sha256(), hashlib.sha256(), {}
        with suppress(OSError):
            stamp.update(b"%d " % self.folder.stat().st_ctime_ns)
        for path, entry in self.entries(marks):
            try:
                status = entry.stat(follow_symlinks=False)
                stamp.update(b"%d " % status.st_ctime_ns)
                if stat.S_ISREG(status.st_mode):
                    content = memory.of(entry.path, status)
                    files[f"{path}:{status.st_size}:{int(status.st_mtime)}"] = content
                else:
                    content = str(Path(entry.path).readlink()) if entry.is_symlink() else ""
                total.update(os.fsencode(f"{path}\0{status.st_mode}\0{content}\0"))
            except OSError:
                # BuildKit minds only if the Dockerfile copies it.
                total.update(os.fsencode(f"{path}\0unreadable\0\0"))
        memory.save()
        return Survey(total.hexdigest(), stamp.hexdigest(), files)


def _walk(
    folder: str, prefix: str, rules: IgnoreRules, parent: Verdict, state: str
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        if entry.path == state:
            continue
        path = prefix + entry.name
        verdict = rules.judge(path, parent)
        if not verdict.is_ignored:
            yield path, entry
        if entry.is_dir(follow_symlinks=False) and (not verdict.is_ignored or rules.may_except_below(path)):
            inside = _walk(entry.path, f"{path}/", rules, verdict, state)
            if verdict.is_ignored and (first := next(inside, None)):
                yield from ((path, entry), first)
            yield from inside


class _FileDigests:
    """Spares reading a file again. Its ctime is part of its identity, and nobody can set that back."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._known: dict[str, str] = {}
        self._seen: dict[str, str] = {}
        with suppress(OSError, ValueError):
            self._known = json.loads(file.read_bytes())

    def of(self, path: str, status: os.stat_result) -> str:
        identity = f"{path}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        is_settled = time.time() - status.st_ctime > SETTLED_SECONDS
        if not (found := self._known.get(identity)):
            with Path(path).open("rb") as file:
                found = hashlib.file_digest(file, "sha256").hexdigest()
        if is_settled:
            self._seen[identity] = found
        return found

    def save(self) -> None:
        if self._seen != self._known:
            draft = self._file.with_name(os.urandom(16).hex())
            with suppress(OSError):
                draft.write_text(json.dumps(self._seen))
                draft.replace(self._file)

"""What `setup` commands made, kept by the content of their inputs."""

import fcntl
import hashlib
import json
import os
import shutil
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from envclone.runtimes.process.folders import remove_tree
from envclone.runtimes.process.source import MOST_LINKED_FOLDERS, source_files, walk

UNUSED_SECONDS = 14 * 86400
Snapshot = Mapping[Path, tuple[int, int, int]]


def content_key(facts: object, files: Iterable[Path], root: Path) -> str:
    digest = hashlib.sha256(json.dumps(facts).encode())
    for path in sorted(files):
        digest.update(os.fsencode(path.relative_to(root)) + b"\0")
        if path.is_symlink():
            digest.update(os.fsencode(path.readlink()) + b"\0")
        if path.is_file():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest() + bytes([os.access(path, os.X_OK)]))
    return digest.hexdigest()[:32]


def source_key(files: Collection[Path], root: Path, state: Path, depth: int = 0) -> str:
    """It covers what a copy of the source holds, and so the folders outside it that links lead to."""
    linked = [path.resolve() for path in sorted(files) if path.is_symlink() and path.is_dir()]
    outside = [each for each in linked if not each.is_relative_to(root) and not root.is_relative_to(each)]
    keys = [source_key(source_files(f, state), f, state, depth + 1) for f in outside if depth < MOST_LINKED_FOLDERS]
    return content_key(keys, files, root)


def snapshot(root: Path) -> Snapshot:
    """Enough of each file to tell afterwards whether it changed."""
    return {path: (s.st_ctime_ns, s.st_mtime_ns, s.st_size) for path in walk(root) for s in [path.lstat()]}


class CacheEntry:
    """Tools write absolute paths into what they make, as in a virtual environment's scripts.

    Two clones' paths differ only in their ids, which are of one length. So a copy is made valid in another clone by
    replacing the id, even inside a binary file.
    """

    def __init__(self, cache: Path, key: str) -> None:
        self._folder = cache / key
        self._lock_path = cache / f"{key}.lock"
        self._lock: BinaryIO | None = None

    def try_lock(self) -> bool:
        lock = self._lock_path.open("wb")
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Its last holder unlinks it, and a lock on an unlinked file keeps nobody out.
            if os.path.samestat(os.fstat(lock.fileno()), self._lock_path.stat()):
                self._lock = lock
                return True
        lock.close()
        return False

    def unlock(self) -> None:
        if self._lock:
            self._lock_path.unlink(missing_ok=True)
            self._lock.close()
            self._lock = None

    @property
    def exists(self) -> bool:
        return (self._folder / "manifest.json").is_file()

    def store(self, made: Iterable[Path], removed: Iterable[Path], root: Path, clone_id: str, scratch: Path) -> None:
        """Built in the clone's own `scratch` and then renamed, so that a kill leaves no half entry."""
        naming_clone = []
        (scratch / "files").mkdir(parents=True)
        for path in made:
            name = path.relative_to(root)
            _copy(path, scratch / "files" / name)
            if clone_id in str(path.readlink()) if path.is_symlink() else _holds(path, clone_id.encode()):
                naming_clone.append(str(name))
        gone = [str(path.relative_to(root)) for path in removed]
        manifest = {"clone": clone_id, "naming_clone": naming_clone, "removed": gone}
        (scratch / "manifest.json").write_text(json.dumps(manifest))
        remove_tree(self._folder)
        scratch.rename(self._folder)

    def restore(self, root: Path, clone_id: str) -> None:
        os.utime(self._folder)
        manifest, files = json.loads((self._folder / "manifest.json").read_text()), self._folder / "files"
        for name in manifest["removed"]:
            remove_tree(root / name)
        for path in walk(files):
            _copy(path, root / path.relative_to(files))
        for path in (root / name for name in manifest["naming_clone"]):
            original = files / path.relative_to(root)
            path.unlink()
            if original.is_symlink():
                path.symlink_to(str(original.readlink()).replace(manifest["clone"], clone_id))
            else:
                path.write_bytes(original.read_bytes().replace(manifest["clone"].encode(), clone_id.encode()))
                shutil.copystat(original, path)

    def prune(self) -> None:
        """Remove it if it has long gone unused, and a lock that a killed clone left in any case."""
        if not self.try_lock():
            return
        try:
            if self._folder.exists() and time.time() - self._folder.stat().st_mtime > UNUSED_SECONDS:
                (self._folder / "manifest.json").unlink(missing_ok=True)
                remove_tree(self._folder)
        finally:
            self.unlock()


def prune_cache(cache: Path) -> None:
    for key in {path.stem for path in cache.glob("*")}:
        CacheEntry(cache, key).prune()


def _copy(path: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    if path.is_symlink() or path.is_file():
        remove_tree(copy)
        shutil.copy2(path, copy, follow_symlinks=False)
    elif path.is_dir():
        copy.mkdir(exist_ok=True)


def _holds(path: Path, wanted: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        tail = b""
        while chunk := file.read(1 << 20):
            if wanted in tail + chunk:
                return True
            tail = chunk[-len(wanted) :]
    return False

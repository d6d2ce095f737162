"""What the state folder remembers of pulls and builds. A mark is a lock, and its time is that of the last use."""

import fcntl
import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from envclone.ledger.home import Home
from envclone.runtimes.docker.endpoint import Endpoint


def digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]


class Marks:
    def __init__(self, home: Home, endpoint: Endpoint) -> None:
        self.home = home
        self._root = home.path / "builds"
        self.images = self._root / "images" / digest(endpoint.host)
        self.pulls = self._root / "pulls" / digest(endpoint.host)
        self.sources = self._root / "sources"
        self.digests = self._root / "digests"

    def create(self) -> None:
        self.home.create()
        for folder in (self.images, self.pulls, self.sources, self.digests):
            folder.mkdir(parents=True, exist_ok=True)


def age(mark: Path) -> float:
    try:
        return time.time() - mark.stat().st_mtime
    except FileNotFoundError:
        return float("inf")


def folder_of(mark: Path) -> Path:
    """Files that belong to whoever holds the mark."""
    return mark.with_suffix(".d")


@contextmanager
def holding(mark: Path, on_wait: Callable[[], object]) -> Iterator[None]:
    """`on_wait` is called if someone else holds it, and may raise."""
    while True:
        with mark.open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(file, fcntl.LOCK_EX)
            # A lock on a mark that has been pruned meanwhile keeps nobody out.
            if _is_at(file.fileno(), mark):
                yield
                return


def _is_at(descriptor: int, mark: Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(descriptor), mark.stat())
    return False

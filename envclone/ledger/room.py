"""Room on the state folder's disk: telling when there is none, and a reserve for the writes that end things."""

import errno
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from envclone.model.errors import CloneError

RESERVE = "reserve"
PARTS, PART_BYTES = 4, 1 << 16
"""Several files, since a disk can also run out of inodes. One transaction needs two, and about one part of room."""
TRIES = 5
"""Other commands may take the reserve's room for a moment."""
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
Result = TypeVar("Result")


class NoRoomError(CloneError):
    def __init__(self, folder: Path | str) -> None:
        freeing = "`envclone down`, `envclone gc` and `envclone snapshots rm` still work, and free some"
        super().__init__(f"there is no room left on the disk of {folder}; {freeing}")

    def __reduce__(self) -> tuple[object, ...]:
        return CloneError, self.problems


def why_unwritable(folder: Path) -> OSError | None:
    """Found by trying, since quotas and the blocks kept for root do not show in a disk's figures."""
    from tempfile import TemporaryFile

    try:
        with TemporaryFile(dir=folder) as first, TemporaryFile(dir=folder) as second:
            for file in (first, second):
                file.write(os.urandom(PART_BYTES))
                file.flush()
    except OSError as error:
        return error
    return None


def is_full(folder: Path) -> bool:
    """Cheap enough to ask many times a second."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return False
    if disk.f_bavail * disk.f_frsize >= PART_BYTES and (disk.f_favail or not disk.f_files):
        return False
    return (error := why_unwritable(folder)) is not None and error.errno in NO_ROOM


@contextmanager
def blaming_full_disk(folder: Path) -> Iterator[None]:
    """On a full disk, whatever fails in the block cannot even log why."""
    try:
        yield
    except (CloneError, OSError) as error:
        if getattr(error, "errno", None) in NO_ROOM or is_full(folder):
            raise NoRoomError(folder) from None
        raise


def keep_reserve(folder: Path) -> None:
    """As much of it as fits."""
    with suppress(OSError), _turn(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
        _fill(folder)


def with_reserve(folder: Path, write: Callable[[], Result]) -> Result:
    """If `write` finds no room, it gets another try in that of the reserve."""
    try:
        return write()
    except (NoRoomError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in NO_ROOM:
            raise
    with _turn(folder, fcntl.LOCK_EX):
        for part in _parts(folder):
            with suppress(OSError):
                part.unlink()
        try:
            for _ in range(TRIES - 1):
                with suppress(NoRoomError, OSError):
                    return write()
                time.sleep(0.02)
            return write()
        finally:
            with suppress(OSError):
                _fill(folder)


def is_reserve_in_use(folder: Path) -> bool:
    """Room that is found meanwhile is not really free."""
    with suppress(OSError), _turn(folder, fcntl.LOCK_SH | fcntl.LOCK_NB):
        return False
    return os.access(folder, os.R_OK)


def _parts(folder: Path) -> list[Path]:
    return [folder / RESERVE / str(number) for number in range(PARTS)]


def _fill(folder: Path) -> None:
    (folder / RESERVE).mkdir(mode=0o700, exist_ok=True)
    for part in _parts(folder):
        if not part.exists() or part.stat().st_size < PART_BYTES:
            part.write_bytes(os.urandom(PART_BYTES))  # Some file systems give zeros no room.


@contextmanager
def _turn(folder: Path, how: int) -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        fcntl.flock(descriptor, how)
        yield

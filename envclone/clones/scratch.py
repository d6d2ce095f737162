"""Folders for state that is being copied. Each is locked while its maker lives, so what a kill leaves is known."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from envclone.ledger.home import Home
from envclone.ledger.room import blaming_full_disk
from envclone.model.errors import CloneError
from envclone.runtimes.process.folders import remove_tree


@contextmanager
def locked(folder: Path, how: int) -> Iterator[int]:
    """Gives the descriptor. Raises OSError."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, how)
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def scratch_folder(home: Home) -> Iterator[Path]:
    """An empty folder that lasts as long as the block."""
    home.create()
    folder = home.scratch / os.urandom(6).hex()
    with ExitStack() as stack:
        try:
            with blaming_full_disk(home.path):
                home.scratch.mkdir(mode=0o700, exist_ok=True)
                with locked(home.scratch, fcntl.LOCK_SH):  # Or it could be found between its birth and its lock.
                    folder.mkdir(mode=0o700)
                    stack.enter_context(locked(folder, fcntl.LOCK_EX))
        except OSError as error:
            raise CloneError(f"cannot copy state into {home.scratch}: {error.strerror}") from None
        try:
            yield folder
        finally:
            with suppress(OSError):
                remove_tree(folder)


def remove_abandoned(home: Home) -> int:
    """Returns how many went."""
    found, removed = [], 0
    with suppress(OSError), locked(home.scratch, fcntl.LOCK_EX):
        for folder in home.scratch.iterdir():
            with suppress(OSError), locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                found.append(folder)
    for folder in found:
        with suppress(OSError):
            remove_tree(folder)
            removed += 1
    return removed


def link_tree(source: Path, target: Path) -> None:
    """A copy that takes no room, of a state folder, whose files never change. Raises OSError."""
    shutil.copytree(source, target, symlinks=True, copy_function=_link)
    if os.geteuid() == 0:  # A server that runs as another user checks whose its folders are.
        for folder, _, _ in os.walk(source):
            if (found := Path(folder).stat()).st_uid != 0:
                os.chown(target / Path(folder).relative_to(source), found.st_uid, found.st_gid)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)  # Some file systems have no links.

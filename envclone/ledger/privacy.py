"""Only its user may enter the state folder. It holds secrets, and sockets that take orders."""

import os
import stat
from pathlib import Path

from envclone.model.errors import CloneError

LEDGER = "ledger.sqlite3"
BESIDE_LEDGER = {"builds", "clones", "commits", "halted", "hold", "id", "pulumi-plugins", "setup", "snapshots"}
"""A folder with no ledger is still a state folder if it holds only these, as when CI has restored a cache."""


def unusable(folder: Path, why: str | None) -> CloneError:
    return CloneError(f"cannot keep state in {folder}: {why}; set ENVCLONE_HOME to a folder of yours")


def make_private_folder(folder: Path) -> None:
    """Also its missing parents, in which others could otherwise replace it. Raises OSError."""
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)


def require_private(folder: Path) -> None:
    """Close it to others if it is open, or raise CloneError. It need not exist."""
    try:
        if not stat.S_ISDIR((found := folder.stat()).st_mode):
            return
        if found.st_uid != os.geteuid():
            raise unusable(folder, f"it belongs to another user (uid {found.st_uid})")
        if found.st_mode & 0o077:
            _close(folder)
        os.lstat(f"{folder}/.")  # Whether its own user may enter.
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        raise unusable(folder, error.strerror) from None


def _close(folder: Path) -> None:
    """Not one like /tmp or a home folder, nor one in which someone else may have put a ledger or a socket."""
    entries = [entry for entry in folder.iterdir() if entry.name != "lost+found"]
    names = {entry.name for entry in entries}
    has_other_use = LEDGER not in names and not names <= BESIDE_LEDGER
    if has_other_use or folder.stat().st_mode & stat.S_ISVTX:
        why = "other users can enter it, and it is not envclone's alone"
        raise CloneError(f"cannot keep state in {folder}: {why}; set ENVCLONE_HOME to a new folder inside it")
    if planted := next((entry for entry in entries if entry.lstat().st_uid != os.geteuid()), None):
        raise unusable(folder, f"other users can enter it, and {planted.name} in it belongs to one of them")
    folder.chmod(0o700)

"""The count of a clone's faults, which `clones/outside_faults.py` reads."""

import os
from contextlib import suppress

from envclone.ledger.home import Home


def note_open_faults(home: Home, clone_id: str, count: int) -> None:
    """Over the last count, which needs no room on the disk."""
    with suppress(OSError):
        descriptor = os.open(home.folder_of(clone_id).faults, os.O_WRONLY | os.O_CREAT, 0o600)
        with os.fdopen(descriptor, "w") as tally:
            tally.write(f"{count:<8}")

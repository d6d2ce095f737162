"""Removing all that belongs to a clone. Anyone may do it, at any point of the clone's life, and more than once."""

import signal
from collections.abc import Collection
from contextlib import suppress

from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.model.errors import CloneError
from envclone.runtimes.process.family import Family
from envclone.runtimes.process.folders import remove_tree
from envclone.runtimes.process.identity import pid_of, send_signal

PROCESS, WARDEN, EMULATOR = "process", "warden", "emulator"
"""Kinds of resource in the ledger."""
# Long enough for a database to release what outlives a kill, such as shared memory.
GRACE_SECONDS = 2.0


def remove_clone(home: Home, clone_id: str, founders: Collection[str] = ()) -> None:
    """If this fails, the clone stays in the ledger for `gc` to try again."""
    ledger, folder = CloneLedger(home), home.folder_of(clone_id)
    resources: list[tuple[str, str]] = []
    # Even with the ledger out of use, as on a full disk, the processes and files must go.
    with suppress(CloneError):
        resources = ledger.resources(clone_id)
        ledger.mark_removing(clone_id)
    wardens = [identity for kind, identity in resources if kind == WARDEN]
    recorded = [identity for kind, identity in resources if kind != WARDEN]
    # It has nothing worth saving, and would wait for every long poll to end.
    for emulator in (identity for kind, identity in resources if kind == EMULATOR):
        send_signal(emulator, signal.SIGKILL)
    family = Family(clone_id, [*founders, *wardens, *recorded], folder.logs)
    # The warden goes last, since orphans are found as its children.
    survivors = family.end(signal.SIGTERM, GRACE_SECONDS, spare=wardens)
    if not survivors and not founders:
        survivors = family.end(signal.SIGKILL, 0)
    if survivors:
        pids = ", ".join(str(pid_of(identity)) for identity in sorted(survivors))
        raise CloneError(f"these processes of the clone would not end: {pids}; `envclone gc` tries again")
    try:
        remove_tree(folder.path)
    except OSError as error:
        raise CloneError(f"cannot remove {error.filename}: {error.strerror}; `envclone gc` tries again") from None
    if home.ledger.exists():
        ledger.forget(clone_id)

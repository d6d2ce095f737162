"""Removing all that belongs to a clone. Anyone may do it, at any point of the clone's life, and more than once."""

import math
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from envclone.clones.places import Places, places_among
from envclone.clones.scratch import remove_abandoned
from envclone.cloud.accounts import empty_accounts
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import CloneFolder, Home
from envclone.model.errors import CloneError
from envclone.runtimes.containers.runtime import container_runtime
from envclone.runtimes.process.family import KILL_SECONDS, Family, wait_until_gone
from envclone.runtimes.process.folders import remove_tree
from envclone.runtimes.process.identity import identify_self, pid_of, send_signal

PROCESS, WARDEN, EMULATOR, STACK = "process", "warden", "emulator", "stack"
"""Kinds of resource in the ledger. `places.py` has those of engines and clusters."""
# Long enough for a database to release what outlives a kill, such as shared memory.
GRACE_SECONDS = 2.0


def remove_clone(
    home: Home, clone_id: str, *, warden: str | None = None, places: Places | None = None, retry: bool = False
) -> None:
    """If this fails, the clone stays in the ledger for `gc` to try again.

    `warden` is this process, if it is the clone's. `places` count even if the ledger does not name them.
    `retry` is for stacks that the keeper or warden has failed to destroy. Without it, that failure is only reported.
    """
    folder = home.folder_of(clone_id)
    if not _has_had_stacks(folder):
        _remove(home, clone_id, warden, places or {}, list)
        return
    from envclone.clones.stack_removal import turn_at_stacks

    with turn_at_stacks(folder):
        _remove(home, clone_id, warden, places or {}, partial(_destroy_stacks, home, clone_id, retry=retry))


def may_take_long(folder: CloneFolder) -> bool:
    """Someone is destroying its stacks, or has failed to. Either may go on for minutes."""
    if not _has_had_stacks(folder):
        return False
    from envclone.clones.stack_removal import has_failed, is_turn_taken

    return has_failed(folder) or is_turn_taken(folder)


def _has_had_stacks(folder: CloneFolder) -> bool:
    return any(folder.path.glob("services/*/stack"))


def _destroy_stacks(home: Home, clone_id: str, *, retry: bool) -> list[str]:
    from envclone.clones.stack_removal import destroy_stacks

    # A keeper that is still there has had its turn, or hangs, and holds the ports that the stacks call.
    with suppress(CloneError):
        if (record := CloneLedger(home).get(clone_id)) and record.keeper != identify_self():
            send_signal(record.keeper, signal.SIGKILL)
            wait_until_gone([record.keeper], time.monotonic() + KILL_SECONDS)
    return destroy_stacks(home.folder_of(clone_id), has_hub=False, retry=retry)


def _remove(
    home: Home, clone_id: str, warden: str | None, places: Places, destroy_stacks: Callable[[], list[str]]
) -> None:
    ledger, folder = CloneLedger(home), home.folder_of(clone_id)
    resources: list[tuple[str, str]] = []
    was_up, expires = False, math.inf
    # Even with the ledger out of use, as on a full disk, the processes and files must go.
    with suppress(CloneError):
        resources = ledger.resources(clone_id)
        was_up = bool((record := ledger.get(clone_id)) and record.services)
        expires = record.expires if record else expires
        ledger.mark_removing(clone_id)
    # First, while what they depend on is still there.
    undestroyed = destroy_stacks()
    wardens = [identity for kind, identity in resources if kind == WARDEN]
    recorded = [identity for kind, identity in resources if kind in (PROCESS, EMULATOR)]
    # It has nothing worth saving, and would wait for every long poll to end.
    for emulator in (identity for kind, identity in resources if kind == EMULATOR):
        send_signal(emulator, signal.SIGKILL)
    family = Family(clone_id, [*filter(None, [warden]), *wardens, *recorded], folder.logs)
    # The warden goes last, since orphans are found as its children.
    survivors = family.end(signal.SIGTERM, GRACE_SECONDS, spare=wardens)
    if not survivors and not warden:
        survivors = family.end(signal.SIGKILL, 0)
    if survivors:
        pids = ", ".join(str(pid_of(identity)) for identity in sorted(survivors))
        raise CloneError(f"these processes of the clone would not end: {pids}; `envclone gc` tries again")
    # Read again, since the keeper may have noted more before it ended.
    resources = ledger.resources(clone_id) if resources else []
    # A ledger that knows the clone and names no place says that none was reached.
    for runtime, locator in (places_among(resources) if resources else places).items():
        container_runtime(runtime).remove(locator, folder, unsettled=not was_up, is_overdue=expires < time.time())
    empty_accounts(resources)
    if undestroyed:
        raise CloneError(*undestroyed)
    try:
        remove_tree(folder.path)
    except OSError as error:
        raise CloneError(f"cannot remove {error.filename}: {error.strerror}; `envclone gc` tries again") from None
    remove_abandoned(home)  # The state that a killed caller had copied, for this clone or from it.
    if home.ledger.exists():
        ledger.forget(clone_id)

"""Removing all that belongs to a clone. Anyone may do it, at any point of the clone's life, and more than once."""

import math
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from envclone.clones.scratch import remove_abandoned
from envclone.cloud.accounts import empty_accounts
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import CloneFolder, Home
from envclone.model.errors import CloneError, EnvcloneError
from envclone.runtimes.process.family import KILL_SECONDS, Family, wait_until_gone
from envclone.runtimes.process.folders import remove_tree
from envclone.runtimes.process.identity import identify_self, pid_of, send_signal

PROCESS, WARDEN, EMULATOR, ENGINE, STACK = "process", "warden", "emulator", "engine", "stack"
CLUSTER = "cluster"
"""Kinds of resource in the ledger. An engine has whatever carries the clone's labels, and a cluster its namespace."""
# Long enough for a database to release what outlives a kill, such as shared memory.
GRACE_SECONDS = 2.0
SETTLE_SECONDS = 1.0
"""For a cluster to finish making a namespace that a killed keeper had asked for."""


def remove_clone(
    home: Home, clone_id: str, *, warden: str | None = None, engine: str = "", cluster: str = "", retry: bool = False
) -> None:
    """If this fails, the clone stays in the ledger for `gc` to try again.

    `warden` is this process, if it is the clone's. `engine` and `cluster` count even if the ledger does not name them.
    `retry` is for stacks that the keeper or warden has failed to destroy. Without it, that failure is only reported.
    """
    folder = home.folder_of(clone_id)
    if not _has_had_stacks(folder):
        _remove(home, clone_id, warden, engine, cluster, list)
        return
    from envclone.clones.stack_removal import turn_at_stacks

    with turn_at_stacks(folder):
        _remove(home, clone_id, warden, engine, cluster, partial(_destroy_stacks, home, clone_id, retry=retry))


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
    home: Home, clone_id: str, warden: str | None, engine: str, cluster: str, destroy_stacks: Callable[[], list[str]]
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
    # A ledger that knows the clone and names no engine says that the engine was never reached.
    engines = [locator for kind, locator in resources if kind == ENGINE] if resources else filter(None, [engine])
    for endpoint in engines:
        _sweep(endpoint, home, clone_id, unsettled=not was_up)
    # Read again, since the keeper may have noted more before it ended.
    resources = ledger.resources(clone_id) if resources else []
    for locator in (
        [locator for kind, locator in resources if kind == CLUSTER] if resources else filter(None, [cluster])
    ):
        _leave_cluster(locator, folder, is_overdue=expires < time.time(), unsettled=not was_up)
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


def _sweep(endpoint: str, home: Home, clone_id: str, *, unsettled: bool) -> None:
    from envclone.runtimes.docker.endpoint import Endpoint
    from envclone.runtimes.docker.engine import Engine
    from envclone.runtimes.docker.owner import Owner, has_used_an_engine
    from envclone.runtimes.docker.sweep import sweep

    is_intact = has_used_an_engine(home) and home.folder_of(clone_id).path.exists()
    owner = Owner.of(home, clone_id) if is_intact else Owner(clone_id, None)
    sweep(Engine(Endpoint.from_text(endpoint)), owner, unsettled=unsettled)


def _leave_cluster(locator: str, folder: CloneFolder, *, is_overdue: bool, unsettled: bool) -> None:
    """A cluster that cannot be reached, and may be no more, removes a clone that `is_overdue` by itself."""
    from envclone.runtimes.kubernetes.cluster import Cluster
    from envclone.runtimes.kubernetes.locator import Locator
    from envclone.runtimes.kubernetes.namespace import Namespace

    try:
        with Cluster(Locator.from_text(locator), folder.path) as cluster:
            namespace = Namespace(cluster, folder.clone_id)
            if not namespace.remove() and unsettled:
                time.sleep(SETTLE_SECONDS)
                namespace.remove()
    except (OSError, EnvcloneError) as error:
        if not is_overdue:
            later = "`envclone gc` tries again, and the cluster removes it when its time is over"
            raise CloneError(f"its namespace could not be removed: {error}; {later}") from None

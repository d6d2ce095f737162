"""The clones of a state folder: finding them, and removing those that are unwanted or forsaken."""

import re
import signal
import time
from collections.abc import Sequence
from contextlib import suppress

from envclone.clones.places import PLACE, collect_places
from envclone.clones.removal import GRACE_SECONDS, WARDEN, may_take_long, remove_clone
from envclone.clones.scratch import remove_abandoned
from envclone.cloud.accounts import CLOUD_USE
from envclone.ledger.clones import CloneLedger, CloneRecord
from envclone.ledger.commit_cache import prune_commits
from envclone.ledger.comparisons import forget_old_comparisons
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, InputError, Problem
from envclone.model.suggest import suggest
from envclone.runtimes.process.family import wait_until_gone
from envclone.runtimes.process.identity import is_running, send_signal, this_machine

REMOVAL_SECONDS = GRACE_SECONDS + 3
"""How long a keeper and its warden are given, before the caller removes their clone itself."""
ENGINE_SECONDS = 60.0
"""How much longer a warden may take to remove containers, or to empty an account in a shared cloud."""
CLONE_ID = re.compile("[0-9a-f]{12}")


class Registry:
    def __init__(self, home: Home) -> None:
        self._home, self._ledger = home, CloneLedger(home)

    def all(self, project: str | None) -> list[CloneRecord]:
        return self._ledger.all(project)

    def find(self, project: str | None, name: str) -> CloneRecord:
        """With no project, the one clone of that name in any."""
        records = self.all(project)
        named = [record for record in records if record.name == name]
        if len(named) == 1:
            return named[0]
        if named:
            detail = f"several projects have one; run this in one of: {', '.join(record.project for record in named)}"
        elif elsewhere := next((record for record in self.all(None) if record.name == name), None):
            detail = f"the project in {elsewhere.project} has one"
        else:
            detail = suggest(name, (record.name for record in records))
        raise InputError(Problem("unknown-clone", f"no clone here is named {name!r}; {detail}"))

    def remove(self, record: CloneRecord) -> None:
        wardens = self._wardens(record)
        for identity in (record.keeper, *wardens):
            send_signal(identity, signal.SIGCONT)
        send_signal(record.keeper, signal.SIGTERM)
        wait_until_gone([record.keeper, *wardens], time.monotonic() + REMOVAL_SECONDS)
        self.finish_removal(record.id, retry=record.state == "removing")

    def remove_each(self, records: Sequence[CloneRecord]) -> tuple[list[CloneRecord], list[Problem]]:
        """Returns those that went, and why others did not."""
        removed, problems = [], []
        for record in records:
            send_signal(record.keeper, signal.SIGTERM)
        for record in records:
            try:
                self.remove(record)
                removed.append(record)
            except CloneError as error:
                problems.append(Problem(error.code, f"{record.name}: {error}"))
        return removed, problems

    def finish_removal(self, clone_id: str, *, retry: bool = False) -> None:
        """Do what the clone's own warden has not."""
        if (record := self._ledger.get(clone_id)) and not is_running(record.keeper):
            kinds = [kind for kind, _ in self._ledger.resources(clone_id)]
            on_engine = any(kind == CLOUD_USE or kind.startswith(PLACE) for kind in kinds)
            wait_until_gone(self._wardens(record) if on_engine else [], time.monotonic() + ENGINE_SECONDS)
        if self._home.folder_of(clone_id).path.exists() or self._ledger.get(clone_id):
            remove_clone(self._home, clone_id, retry=retry)

    def collect(self) -> tuple[list[str], list[Problem]]:
        """Remove every forsaken clone, and cached setup and builds that have long gone unused. Returns their names."""
        from envclone.runtimes.process.setup_cache import prune_cache

        # Folders and containers are listed before rows, since a clone's row is written first.
        labelled = {found: places for found, places in collect_places(self._home).items() if CLONE_ID.fullmatch(found)}
        folders = [path.name for path in self._home.clones.glob("*") if CLONE_ID.fullmatch(path.name)]
        records = self.all(None)
        gone, problems = self.remove_each(list(filter(is_forsaken, records)))
        removed = [record.name for record in gone]
        for clone_id in {*folders, *labelled}.difference(record.id for record in records):
            try:
                remove_clone(self._home, clone_id, places=labelled.get(clone_id), retry=True)
                removed += [clone_id] if clone_id in labelled else []
            except CloneError as error:
                problems += error.problems
        removed += ["an unfinished copy of a clone's state"] * remove_abandoned(self._home)
        with suppress(OSError):
            prune_cache(self._home.setup_cache)
            prune_commits(self._home, records)
            forget_old_comparisons(self._home)
        return removed, problems

    def make_way(self, project: str, name: str | None) -> None:
        """Remove forsaken clones before a new one is made, but wait on another's removal only to reuse its name."""
        remove_abandoned(self._home)
        for record in filter(is_forsaken, self.all(None)):
            in_hand = not is_running(record.keeper) and any(map(is_running, self._wardens(record)))
            can_wait = in_hand or may_take_long(self._home.folder_of(record.id))
            if not can_wait or (record.project, record.name) == (project, name):
                with suppress(CloneError):
                    self.remove(record)

    def _wardens(self, record: CloneRecord) -> list[str]:
        return [identity for kind, identity in self._ledger.resources(record.id) if kind == WARDEN]


def is_forsaken(record: CloneRecord) -> bool:
    """Its keeper has died, is being removed, or has hung past the clone's time."""
    if record.machine != this_machine():
        return record.expires < time.time()  # Whether its keeper lives cannot be seen from here.
    overdue = record.state == "running" and record.expires < time.time()
    return overdue or record.state == "removing" or not is_running(record.keeper)

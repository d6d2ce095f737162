"""The clones in a cluster that this state folder does not know, found by their labels."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from envclone.hub.tunnel.remote import printable
from envclone.ledger.clones import ELSEWHERE, CloneLedger, CloneRecord
from envclone.ledger.home import Home
from envclone.model.errors import CloneError
from envclone.runtimes.containers.owner import has_used_an_engine, home_id
from envclone.runtimes.kubernetes.cluster import Cluster
from envclone.runtimes.kubernetes.locator import Locator
from envclone.runtimes.kubernetes.namespace import Found, Namespace, clones_in, machine_mark


@dataclass(frozen=True)
class InCluster:
    cluster: Cluster
    home: Home

    def others(self) -> list[CloneRecord]:
        """Each has its project's name in place of its folder, and no endpoint: those are on its keeper's machine."""
        return [self._record(found) for found in self._unknown()]

    def remove(self, record: CloneRecord) -> None:
        """Its keeper, wherever that is, then ends too."""
        Namespace(self.cluster, record.id).remove()

    def collect(self) -> list[str]:
        """Remove those whose time is over, and those that this state folder made and has forgotten."""
        ours, now = home_id(self.home) if has_used_an_engine(self.home) else None, time.time()
        removed = []
        for found in self._unknown():
            record = self._record(found)
            is_ours = found.home_id == ours and found.notes.get("machine") == machine_mark()
            if is_ours or (found.moment("expires") is not None and record.expires < now):
                self.remove(record)
                removed.append(record.name)
        return removed

    def _unknown(self) -> list[Found]:
        # Namespaces are listed before rows, since a clone's row is written first.
        found = list(clones_in(self.cluster))
        known = {record.id for record in CloneLedger(self.home).all()}
        return [each for each in found if each.clone_id not in known]

    def _record(self, found: Found) -> CloneRecord:
        notes, now = {name: printable(text) for name, text in found.notes.items()}, time.time()
        created, expires = ((found.moment(note) or now) - self.cluster.its_time(0) for note in ("created", "expires"))
        return CloneRecord(
            id=found.clone_id,
            project=notes.get("project", ""),
            name=notes.get("name") or found.clone_id,
            owner=notes.get("owner", ""),
            runtime="kubernetes",
            sealed=notes.get("sealed") == "true",
            state="running" if notes.get("state") == "running" else "starting",
            machine=ELSEWHERE,
            keeper="",
            created=created,
            expires=expires,
            services={name: {"commit": None, "endpoints": {}} for name in notes.get("services", "").split(",") if name},
        )


@contextmanager
def in_cluster(locator: Locator, home: Home) -> Iterator[InCluster]:
    try:
        with Cluster(locator) as cluster:
            yield InCluster(cluster, home)
    except OSError as error:
        raise CloneError(printable(error)) from None

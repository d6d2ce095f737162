"""The record of every trial, and what people have added to it."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

from envclone.ledger.database import transaction
from envclone.ledger.home import Home
from envclone.ledger.room import with_reserve
from envclone.model.errors import CloneError

Record = dict[str, Any]
VERSION_KEYS = ("runtime", "replaced", "committed", "forked")


class Outline(NamedTuple):
    """As much of a trial as an index holds, so that tens of thousands are read without parsing their records."""

    started: float
    id: str
    experiment: str
    verdict: str
    fingerprint: str
    version: str
    """Its VERSION_KEYS, as JSON."""


class Row(NamedTuple):
    record: Record
    started: float
    runner: str | None
    """None once it has finished, and empty for an unfinished one that was imported."""


class Entries:
    """A project's journal within one transaction."""

    def __init__(self, database: sqlite3.Connection, project: str) -> None:
        self.database, self._project = database, project

    def put(self, record: Mapping[str, Any], started: float, runner: str | None) -> None:
        version = json.dumps({key: record.get(key) for key in VERSION_KEYS}, sort_keys=True)
        self.database.execute(
            "INSERT OR REPLACE INTO trials (id, project, started, experiment, runner, verdict, fingerprint, version,"
            " record) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(record["id"], self._project, started, record["experiment"], runner),
                *(record.get("verdict"), record.get("fingerprint"), version, json.dumps(record, allow_nan=False)),
            ),
        )

    def get(self, trial: str) -> Row | None:
        return next(self._rows("id = ?", trial), None)

    def ids(self, prefix: str) -> list[str]:
        query = "SELECT id FROM trials WHERE project = ? AND substr(id, 1, ?) = ?"
        return [row[0] for row in self.database.execute(query, (self._project, len(prefix), prefix))]

    def oldest_first(self) -> Iterator[Row]:
        return self._rows("1 ORDER BY started, id")

    def newest_first(self, experiment: str | None = None, verdict: str | None = None) -> Iterator[Row]:
        wanted = "experiment = coalesce(?, experiment) AND verdict IS coalesce(?, verdict)"
        return self._rows(f"{wanted} ORDER BY started DESC, id DESC", experiment, verdict)

    def newest_alike(self, experiment: str, fingerprint: str) -> Iterator[Row]:
        """The trials of that file, and of the same experiment under another name."""
        return self._rows("(experiment = ? OR fingerprint = ?) ORDER BY started DESC, id DESC", experiment, fingerprint)

    def refuted_and_retried(self) -> list[Outline]:
        """Every refuted trial, and the held ones that share a file or a fingerprint with one."""
        select = (
            "SELECT started, id, experiment, verdict, fingerprint, version FROM trials INDEXED BY trials_by_verdict"
            " WHERE project = :project AND fingerprint IS NOT NULL AND verdict ="
        )
        rows = self.database.execute(
            f"WITH refuted AS ({select} 'refuted') SELECT * FROM refuted UNION ALL {select} 'held'"
            " AND started >= (SELECT min(started) FROM refuted)"
            " AND (+experiment IN (SELECT experiment FROM refuted)"
            " OR +fingerprint IN (SELECT fingerprint FROM refuted))",
            {"project": self._project},
        )
        return list(map(Outline._make, rows))

    def annotate(self, record: Mapping[str, Any]) -> bool:
        """Whether it was new. One that is there is never changed."""
        row = (self._project, record["id"], record["made"], json.dumps(record, allow_nan=False))
        return self.database.execute("INSERT OR IGNORE INTO annotations VALUES (?, ?, ?, ?)", row).rowcount > 0

    def annotations(self) -> list[Record]:
        rows = self.database.execute(
            "SELECT record FROM annotations WHERE project = ? ORDER BY made, id", (self._project,)
        )
        return [json.loads(record) for (record,) in rows]

    def _rows(self, condition: str, *values: str | None) -> Iterator[Row]:
        query = f"SELECT record, started, runner FROM trials WHERE project = ? AND {condition}"
        rows = self.database.execute(query, (self._project, *values))
        return (Row(json.loads(record), started, runner) for record, started, runner in rows)


class Journal:
    def __init__(self, home: Home, project: str) -> None:
        self._home, self._project = home, project

    @property
    def exists(self) -> bool:
        try:
            return self._home.ledger.exists()
        except OSError as error:
            raise CloneError(f"the ledger {self._home.ledger} cannot be used: {error.strerror}") from None

    @contextmanager
    def entries(self, *, write: bool = False) -> Iterator[Entries]:
        if write:
            self._home.create()
        with transaction(self._home.ledger, write=write) as database:
            yield Entries(database, self._project)

    def write(self, record: Mapping[str, Any], started: float, runner: str | None = None) -> None:
        """Add or replace an entry. One with a `runner` is what stands if that process never finishes the trial."""

        def put() -> None:
            with self.entries(write=True) as entries:
                entries.put(record, started, runner)

        if runner:
            put()
        else:
            with_reserve(self._home.path, put)  # A verdict is not lost to a disk that has just filled up.

    def read(
        self, is_running: Callable[[str], bool], experiment: str | None, last: int | None, verdict: str | None = None
    ) -> list[Record]:
        """The entries of trials that have ended, newest first."""
        if not self.exists:
            return []
        with self.entries() as entries:
            rows = entries.newest_first(experiment, verdict)
            return list(islice((row.record for row in rows if not (row.runner and is_running(row.runner))), last))

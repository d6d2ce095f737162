"""The record of every trial."""

import json
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

from envclone.ledger.database import transaction
from envclone.ledger.home import Home


class Journal:
    def __init__(self, home: Home, project: str) -> None:
        self._path, self._project = home.ledger, project

    def write(self, record: Mapping[str, Any], started: float, runner: str | None = None) -> None:
        """Add or replace an entry. One with a `runner` is what stands if that process never finishes the trial."""
        row = (record["id"], self._project, started, record["experiment"], runner, json.dumps(record, allow_nan=False))
        with transaction(self._path, write=True) as database:
            database.execute("INSERT OR REPLACE INTO trials VALUES (?, ?, ?, ?, ?, ?)", row)

    def read(self, is_running: Callable[[str], bool], experiment: str | None, last: int | None) -> list[dict[str, Any]]:
        """The entries of trials that have ended, newest first."""
        if not self._path.exists():
            return []
        with transaction(self._path, write=False) as database:
            rows = database.execute(
                "SELECT runner, record FROM trials WHERE project = ? AND experiment = coalesce(?, experiment)"
                " ORDER BY started DESC",
                (self._project, experiment),
            )
            ended = (json.loads(record) for runner, record in rows if not (runner and is_running(runner)))
            return list(islice(ended, last))

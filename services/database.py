"""A service's own SQLite file, shared by its threads."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Database:
    def __init__(self, schema: str) -> None:
        self._lock = threading.Lock()
        self._connection = sqlite3.connect(os.environ["DB"], check_same_thread=False)
        self._connection.row_factory = sqlite3.Row
        # A commit survives the death of the process without waiting for the disk.
        self._connection.executescript(f"PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; {schema}")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._connection:
            yield self._connection

    def run(self, statement: str, *values: object) -> list[dict[str, Any]]:
        """One statement as a transaction of its own."""
        with self.transaction() as connection:
            return [dict(row) for row in connection.execute(statement, values)]

"""The ledger's file: its format, and transactions on it."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from envclone.model.errors import CloneError

# Entry N takes a ledger from format N to N + 1. A released entry never changes.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE clones (
            id TEXT PRIMARY KEY, project TEXT NOT NULL, name TEXT NOT NULL, owner TEXT NOT NULL,
            runtime TEXT NOT NULL, sealed INTEGER NOT NULL, state TEXT NOT NULL, machine TEXT NOT NULL,
            keeper TEXT NOT NULL, created REAL NOT NULL, expires REAL NOT NULL, services TEXT NOT NULL,
            UNIQUE (project, name))""",
        """CREATE TABLE resources (
            clone TEXT NOT NULL REFERENCES clones ON DELETE CASCADE, kind TEXT NOT NULL, locator TEXT NOT NULL,
            PRIMARY KEY (clone, kind, locator))""",
        # Two checkouts on one machine may both have imported a trial, so its id alone is no key.
        """CREATE TABLE trials (
            id TEXT NOT NULL, project TEXT NOT NULL, started REAL NOT NULL, experiment TEXT NOT NULL,
            runner TEXT, verdict TEXT, fingerprint TEXT, version TEXT, record TEXT NOT NULL,
            PRIMARY KEY (id, project))""",
        "CREATE INDEX trials_of_project ON trials (project, started)",
        "CREATE INDEX trials_by_verdict ON trials (project, verdict, experiment, fingerprint, started, id, version)",
        "CREATE TABLE trial_details (trial TEXT PRIMARY KEY, document BLOB NOT NULL)",
        """CREATE TABLE annotations (
            project TEXT NOT NULL, id TEXT NOT NULL, made REAL NOT NULL, record TEXT NOT NULL,
            PRIMARY KEY (project, id))""",
        """CREATE TABLE approvals (
            digest TEXT PRIMARY KEY, project TEXT NOT NULL, subject TEXT NOT NULL, approver TEXT NOT NULL,
            expires REAL NOT NULL)""",
    ),
)
FORMAT_VERSION = len(MIGRATIONS)
BUSY_SECONDS = 30


@contextmanager
def transaction(path: Path, *, write: bool) -> Iterator[sqlite3.Connection]:
    """A connection for one transaction, so that threads and forks share nothing. The file must exist."""
    try:
        address = f"{path.as_uri()}?mode=rw"
        with closing(sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS, isolation_level=None)) as connection:
            connection.row_factory = sqlite3.Row
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA foreign_keys = ON")
            if _version(connection, path) < FORMAT_VERSION:
                _migrate(connection, path)
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
            connection.execute("COMMIT")
    except sqlite3.Error as error:
        raise CloneError(f"the ledger {path} cannot be used: {error}") from None


def _version(connection: sqlite3.Connection, path: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise CloneError(
            f"the ledger {path} has format {version}, and this envclone reads up to {FORMAT_VERSION}; upgrade envclone"
        )
    return version


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # This one statement does not wait for other connections.
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("BEGIN IMMEDIATE")
    for statements in MIGRATIONS[_version(connection, path) :]:
        for statement in statements:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    connection.execute("COMMIT")

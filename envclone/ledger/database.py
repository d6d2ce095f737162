"""The ledger's file: its format, and transactions on it."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from envclone.ledger.privacy import unusable
from envclone.ledger.room import NO_ROOM, NoRoomError, is_reserve_in_use, why_unwritable, with_reserve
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
UNWRITABLE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


@contextmanager
def transaction(path: Path, *, write: bool) -> Iterator[sqlite3.Connection]:
    """A connection for one transaction, so that threads and forks share nothing. The file must exist."""
    try:
        with closing(_open(path) if write else _open_to_read(path)) as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
            connection.execute("COMMIT")
    except sqlite3.Error as error:
        raise _explained(error, path) from None
    except json.JSONDecodeError:
        raise _damaged(path, "an entry is not JSON") from None


def write_even_if_full(path: Path, statement: str, *rows: Sequence[object]) -> None:
    """A small change that a full disk must not prevent, made once for each of `rows`."""

    def write() -> None:
        with transaction(path, write=True) as database:
            database.executemany(statement, rows)

    with_reserve(path.parent, write)


def _open(path: Path) -> sqlite3.Connection:
    connection = _connect(f"{path.as_uri()}?mode=rw")
    try:
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA foreign_keys = ON")
        if _version(connection, path) < FORMAT_VERSION:
            _migrate(connection, path)
    except BaseException:
        connection.close()
        raise
    return connection


def _open_to_read(path: Path) -> sqlite3.Connection:
    """Even a reader makes two files beside the ledger. Where it cannot, nobody else has them either."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            return _open(path)
        except sqlite3.OperationalError as error:
            if _code(error) not in UNWRITABLE:
                raise
        try:
            return _open_without_room(path)
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(0.01)


def _open_without_room(path: Path) -> sqlite3.Connection:
    try:
        has_log = path.with_name(f"{path.name}-wal").stat().st_size > 0
    except OSError:
        has_log = False
    # A connection that has the ledger to itself keeps the log's index in memory.
    connection = _connect(f"{path.as_uri()}?{'mode=rw' if has_log else 'immutable=1'}", patience=0)
    with ExitStack() as unless_kept:
        unless_kept.callback(connection.close)
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        if _version(connection, path) == FORMAT_VERSION:
            unless_kept.pop_all()
            return connection
        connection.backup(copy := _connect(":memory:"))
    _migrate(copy, path)
    return copy


def _connect(address: str, patience: float = BUSY_SECONDS) -> sqlite3.Connection:
    connection = sqlite3.connect(address, uri=True, timeout=patience, isolation_level=None)
    connection.row_factory = sqlite3.Row
    return connection


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _explained(error: sqlite3.Error, path: Path) -> CloneError:
    """SQLite says "disk I/O error" or "unable to open" for many causes."""
    if _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return _damaged(path, str(error))
    if _code(error) not in UNWRITABLE:
        return CloneError(f"the ledger {path} cannot be used: {error}")
    if _code(error) == sqlite3.SQLITE_FULL or is_reserve_in_use(path.parent):
        return NoRoomError(path.parent)
    if cause := why_unwritable(path.parent):
        return NoRoomError(path.parent) if cause.errno in NO_ROOM else unusable(path.parent, cause.strerror)
    return CloneError(f"the ledger {path} cannot be used: {error}")


def _damaged(path: Path, how: str) -> CloneError:
    advice = "move it away to begin a new one, and `envclone gc` then removes all clones that it knew"
    return CloneError(f"the ledger {path} cannot be used, since it is damaged ({how}); {advice}")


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
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("BEGIN IMMEDIATE")
    for statements in MIGRATIONS[_version(connection, path) :]:
        for statement in statements:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    connection.execute("COMMIT")

"""The clones that exist, and the resources of each. A row is written before what it describes is made."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from envclone.ledger.database import transaction, write_even_if_full
from envclone.ledger.home import Home
from envclone.model.errors import InputError, Problem

State = Literal["starting", "running", "removing"]
FOR_TRIAL = ("trial", "")
"""Among the resources of a clone that is a trial's."""
ELSEWHERE = "elsewhere"
"""The machine of a clone that is known only from a cluster."""


@dataclass(frozen=True)
class CloneRecord:
    id: str
    project: str
    name: str
    owner: str
    runtime: str
    sealed: bool
    state: State
    machine: str
    """Where its processes are. A state folder may be seen from several, as from inside a container."""
    keeper: str
    """The process whose life is the clone's."""
    created: float
    expires: float
    services: Mapping[str, Any] = field(default_factory=dict)


def name_taken(name: str) -> InputError:
    message = f"this project already has a clone named {name!r}; choose another name, or remove that one"
    return InputError(Problem("name-taken", message))


class CloneLedger:
    def __init__(self, home: Home) -> None:
        self._path = home.ledger

    def add(
        self,
        record: CloneRecord,
        resources: list[tuple[str, str]],
        admit: Callable[[Iterable[CloneRecord]], None] = lambda others: None,
    ) -> bool:
        """False if the project already has a clone of that name. `admit` sees its other clones, and may raise."""
        row = asdict(record) | {"services": json.dumps(record.services)}
        with transaction(self._path, write=True) as database:
            added = database.execute(
                "INSERT OR IGNORE INTO clones VALUES (:id, :project, :name, :owner, :runtime, :sealed, :state,"
                " :machine, :keeper, :created, :expires, :services)",
                row,
            ).rowcount
            if added:
                query = "SELECT * FROM clones WHERE project = :project AND id != :id ORDER BY created"
                admit(_record(dict(other)) for other in database.execute(query, row).fetchall())
                database.executemany("INSERT INTO resources VALUES (?, ?, ?)", [(record.id, *r) for r in resources])
        return bool(added)

    def add_resource(self, clone_id: str, kind: str, locator: str) -> None:
        self._write("INSERT OR IGNORE INTO resources SELECT id, ?, ? FROM clones WHERE id = ?", kind, locator, clone_id)

    def drop_resources(self, clone_id: str, kind: str, locators: Iterable[str]) -> None:
        rows = [(clone_id, kind, locator) for locator in locators]
        write_even_if_full(self._path, "DELETE FROM resources WHERE clone = ? AND kind = ? AND locator = ?", *rows)

    def mark_running(self, record: CloneRecord) -> None:
        """With its end, its seal and its services."""
        self._write(
            "UPDATE clones SET state = 'running', expires = ?, sealed = ?, services = ?"
            " WHERE id = ? AND state != 'removing'",
            *(record.expires, record.sealed, json.dumps(record.services), record.id),
        )

    def mark_removing(self, clone_id: str) -> None:
        self._write("UPDATE clones SET state = 'removing' WHERE id = ?", clone_id)

    def forget(self, clone_id: str) -> None:
        self._write("DELETE FROM clones WHERE id = ?", clone_id)

    def get(self, clone_id: str) -> CloneRecord | None:
        return next(iter(self._select("WHERE id = ?", clone_id)), None)

    def all(self, project: str | None = None) -> list[CloneRecord]:
        return self._select("") if project is None else self._select("WHERE project = ?", project)

    def resources(self, clone_id: str) -> list[tuple[str, str]]:
        """Each as its kind and what finds it."""
        if not self._path.exists():
            return []
        with transaction(self._path, write=False) as database:
            rows = database.execute("SELECT kind, locator FROM resources WHERE clone = ?", (clone_id,)).fetchall()
        return [(kind, locator) for kind, locator in rows]

    def _write(self, statement: str, *values: object) -> None:
        write_even_if_full(self._path, statement, values)

    def _select(self, condition: str, *values: str) -> list[CloneRecord]:
        if not self._path.exists():
            return []
        with transaction(self._path, write=False) as database:
            rows = database.execute(f"SELECT * FROM clones {condition} ORDER BY created", values).fetchall()
            return [_record(dict(row)) for row in rows]


def _record(row: dict[str, Any]) -> CloneRecord:
    row.update(sealed=bool(row["sealed"]), services=json.loads(row["services"]))
    return CloneRecord(**row)

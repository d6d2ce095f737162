"""The journal's entries of trials that are under way. Each already says what stands if its trial gets no further."""

import json

from envclone.ledger.database import transaction, write_even_if_full
from envclone.ledger.home import Home
from envclone.ledger.room import with_reserve


def unfinished_trials(home: Home) -> list[tuple[str, str, str, str]]:
    """Each one's id, project, experiment, and the process that runs it, or ran it."""
    if not home.ledger.exists():
        return []
    with transaction(home.ledger, write=False) as database:
        rows = database.execute("SELECT id, project, experiment, runner FROM trials WHERE runner IS NOT NULL")
        return [tuple(row) for row in rows]


def close_trial(home: Home, trial_id: str, reason: str) -> None:
    """Let the entry stand, though its process lives on. One that its process has finished is left alone."""

    def close() -> None:
        with transaction(home.ledger, write=True) as database:
            query = "SELECT record FROM trials WHERE id = ? AND runner IS NOT NULL"
            if row := database.execute(query, (trial_id,)).fetchone():
                record = json.dumps(json.loads(row[0]) | {"reason": reason})
                database.execute("UPDATE trials SET runner = NULL, record = ? WHERE id = ?", (record, trial_id))

    with_reserve(home.path, close)


def withdraw_trial(home: Home, trial_id: str) -> None:
    """A trial whose clone could not be made has not taken place."""
    write_even_if_full(home.ledger, "DELETE FROM trials WHERE id = ? AND runner IS NOT NULL", (trial_id,))

"""The journal's entries of trials that are under way. Each already says what stands if its trial gets no further."""

import json

from envclone.ledger.database import transaction
from envclone.ledger.home import Home


def unfinished_trials(home: Home) -> list[tuple[str, str, str, str]]:
    """Each one's id, project, experiment, and the process that runs it, or ran it."""
    if not home.ledger.exists():
        return []
    with transaction(home.ledger, write=False) as database:
        rows = database.execute("SELECT id, project, experiment, runner FROM trials WHERE runner IS NOT NULL")
        return [tuple(row) for row in rows]


def close_trial(home: Home, trial_id: str, reason: str) -> None:
    """Let the entry stand, though its process lives on. One that its process has finished is left alone."""
    with transaction(home.ledger, write=True) as database:
        row = database.execute("SELECT record FROM trials WHERE id = ? AND runner IS NOT NULL", (trial_id,)).fetchone()
        if row:
            record = json.dumps(json.loads(row[0]) | {"reason": reason})
            database.execute("UPDATE trials SET runner = NULL, record = ? WHERE id = ?", (record, trial_id))


def withdraw_trial(home: Home, trial_id: str) -> None:
    """A trial whose clone could not be made has not taken place."""
    with transaction(home.ledger, write=True) as database:
        database.execute("DELETE FROM trials WHERE id = ? AND runner IS NOT NULL", (trial_id,))

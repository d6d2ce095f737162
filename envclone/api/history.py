"""A project's past trials."""

from pathlib import Path

from envclone.ledger.home import Home
from envclone.ledger.journal import Journal
from envclone.runtimes.process.identity import is_running
from envclone.trials.result import TrialResult, from_record


def past_trials(root: Path, experiment: str | None = None, last: int | None = None) -> list[TrialResult]:
    return [from_record(record) for record in Journal(Home.of_user(), str(root)).read(is_running, experiment, last)]

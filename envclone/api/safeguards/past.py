"""The latest trial of each experiment."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from envclone.api.history import journal_of
from envclone.runtimes.process.identity import is_running
from envclone.trials.result import TrialResult, from_record


def latest_trials(root: Path, counts: Callable[[Mapping[str, Any]], bool]) -> dict[str, TrialResult]:
    """Of the entries that `counts` accepts, by their experiment's file. Newest first."""
    latest: dict[str, TrialResult] = {}
    if (journal := journal_of(root)).exists:
        with journal.entries() as entries:
            for record, _, runner in entries.newest_first():
                if record.get("fork_of"):
                    continue  # It started from state that its experiment does not state.
                if record["experiment"] not in latest and counts(record) and not (runner and is_running(runner)):
                    latest[record["experiment"]] = from_record(record)
    return latest

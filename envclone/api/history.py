"""A project's past trials, and what they add up to."""

import time
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from envclone.ledger.home import Home
from envclone.ledger.journal import Journal
from envclone.model.errors import InputError, Problem
from envclone.model.suggest import suggest
from envclone.runtimes.process.identity import is_running
from envclone.trials.knowledge.annotations import Note, read_notes
from envclone.trials.knowledge.finding import Finding
from envclone.trials.result import TrialResult, from_record

if TYPE_CHECKING:
    from envclone.trials.knowledge.graduation import Graduation
    from envclone.trials.planning import TrialPlan

SUGGESTED_TRIALS = 5


def journal_of(root: Path) -> Journal:
    return Journal(Home.of_user(), str(root))


def past_trials(
    root: Path, experiment: str | None = None, last: int | None = None, verdict: str | None = None
) -> list[TrialResult]:
    return [from_record(record) for record in journal_of(root).read(is_running, experiment, last, verdict)]


def find_trial(root: Path, given: str | None) -> TrialResult:
    """By its id, or the start of it. With none, the newest, which may still be running."""
    if (journal := journal_of(root)).exists:
        with journal.entries() as entries:
            newest = [row.record["id"] for row in islice(entries.newest_first(), SUGGESTED_TRIALS)]
            found = newest[:1] if given is None else entries.ids(given) if given.isalnum() else []
            if len(found) == 1 and (row := entries.get(found[0])):
                return from_record(row.record)
        if newest and given is not None:
            message = f"{given!r} is not the id of one trial in `envclone journal`; {suggest(given, found or newest)}"
            raise InputError(Problem("unknown-trial", message))
    raise InputError(Problem("unknown-trial", "the journal has no trial yet; `envclone trial` runs the experiments"))


def project_notes(root: Path, trial: str | None = None) -> list[Note]:
    if not (journal := journal_of(root)).exists:
        return []
    with journal.entries() as entries:
        return [note for note in read_notes(entries) if trial in (None, note.trial)]


def project_findings(root: Path) -> list[Finding]:
    from envclone.trials.knowledge.folding import read_findings

    if not (journal := journal_of(root)).exists:
        return []
    with journal.entries() as entries:
        return read_findings(entries, time.time())


def graduate(root: Path, plan: "TrialPlan", runtime: str | None = None) -> "Graduation":
    from envclone.trials.knowledge.folding import read_findings
    from envclone.trials.knowledge.graduation import NEEDED, Candidate, graduation

    candidate = Candidate.of(plan, runtime)
    if not (journal := journal_of(root)).exists:
        return graduation(candidate, [], [])
    with journal.entries() as entries:
        rows = entries.newest_alike(plan.experiment.origin.file, candidate.fingerprint)
        rows = (row for row in rows if not row.record.get("fork_of"))
        ended = (from_record(row.record) for row in rows if not (row.runner and is_running(row.runner)))
        return graduation(candidate, list(islice(ended, NEEDED)), read_findings(entries, time.time()))

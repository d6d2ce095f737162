"""Adding to the journal by hand: an owner for a finding, its acceptance, a note on a trial."""

import os
import re
import time
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

from envclone.api.history import find_trial, journal_of, project_findings
from envclone.clones.redaction import Redactor, named_secrets
from envclone.ledger.user import current_user
from envclone.load.layout import shown_path
from envclone.model.errors import InputError, Problem
from envclone.model.fields import describe
from envclone.model.suggest import suggest
from envclone.model.units import parse_positive_duration
from envclone.trials.knowledge.annotations import Annotation, Note, read_annotations
from envclone.trials.knowledge.finding import Finding, as_iso

LONGEST_TEXT, LONGEST_NAME = 10_000, 200
DATE = re.compile(r"2[0-9]{3}-[0-9]{2}-[0-9]{2}")
TICK = 0.001


def find_finding(root: Path, given: str) -> Finding:
    """By its id, or by its experiment's file."""
    findings = project_findings(root)
    files = (given, shown_path(Path(os.path.realpath(Path(given).parent)) / Path(given).name, root))
    for finding in findings:
        if finding.id.lower() in (given.lower(), f"f-{given.lower()}") or finding.experiment in files:
            return finding
    choices = suggest(given, (finding.id for finding in findings))
    raise InputError(Problem("unknown-finding", f"{describe(given)} is not a finding; {choices}"))


def assign(root: Path, given: str, owner: str, change: str, due: str | None) -> Finding:
    owner, change = _checked("--owner", owner, LONGEST_NAME), _checked("--change", change, LONGEST_TEXT)
    until = None if due is None else _moment("--due", due)
    finding = _unfixed(root, given)
    _add(root, "assign", finding.id, change, owner=owner, until=until, after=finding.trial)
    return find_finding(root, finding.id)


def accept(root: Path, given: str, reason: str, until: str) -> Finding:
    reason, end = _checked("--reason", reason, LONGEST_TEXT), _moment("--until", until)
    if end <= time.time():
        raise InputError(f"--until: {until!r} is in the past; write a later date, or a duration such as 30d")
    finding = _unfixed(root, given)
    _add(root, "accept", finding.id, reason, until=end, after=finding.trial)
    return find_finding(root, finding.id)


def add_note(root: Path, trial: str | None, text: str) -> Note:
    text, subject = _checked("the note", text, LONGEST_TEXT), find_trial(root, trial).id
    if trial is None and _names_a_trial(root, text):
        raise InputError(f"{text!r} looks like a trial's id; write the note after it, in quotes")
    added = _add(root, "note", subject, text, after=subject)
    return Note(added.id, subject, as_iso(added.made), added.by, added.text)


def _names_a_trial(root: Path, text: str) -> bool:
    """Up to three characters, such as 502, start an id too often by chance."""
    if not re.fullmatch("[0-9a-f]{4,10}", text):
        return False
    with journal_of(root).entries() as entries:
        return len(text) == 10 or bool(entries.ids(text))


def _unfixed(root: Path, given: str) -> Finding:
    if (finding := find_finding(root, given)).status == "fixed":
        raise InputError(Problem("fixed-finding", f"the finding {finding.id} is fixed already"))
    return finding


def _add(
    root: Path, kind: str, subject: str, text: str, *, after: str, owner: str | None = None, until: float | None = None
) -> Annotation:
    """It is dated after the trial `after` and the subject's other annotations, even if their clocks ran ahead."""
    text = Redactor(named_secrets(os.environ))(text)
    with journal_of(root).entries(write=True) as entries:
        earlier = [each.made for each in read_annotations(entries) if each.subject == subject]
        earlier += [row.started] if (row := entries.get(after)) else []
        made = max([time.time(), *(moment + TICK for moment in earlier)])
        annotation = Annotation(os.urandom(8).hex(), made, kind, subject, current_user(), text, owner, until)
        entries.annotate(asdict(annotation))
    return annotation


def _checked(what: str, text: str, longest: int) -> str:
    if not text.strip():
        raise InputError(f"{what} is empty")
    if len(text) > longest:
        raise InputError(f"{what} has {len(text):,} characters, and the limit is {longest:,}")
    return text.strip().encode(errors="replace").decode()


def _moment(option: str, text: str) -> float:
    """A date alone means the end of that day, here."""
    try:
        if DATE.match(text):
            return datetime.fromisoformat(f"{text}T23:59:59" if DATE.fullmatch(text) else text).timestamp()
        return time.time() + parse_positive_duration(text)
    except ValueError:
        forms = "a date such as 2031-03-31, a time such as 2031-03-31T17:00, or a duration of up to 365d such as 14d"
        raise InputError(f"{option}: {describe(text)} is not a time; write {forms}") from None

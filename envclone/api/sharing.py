"""Exporting a project's journal, and merging others into it."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envclone.api.history import journal_of
from envclone.api.journal_files import FORMAT, HEADER, TrialLine, made_inert, read_journal_file
from envclone.api.writing import write_whole
from envclone.ledger import details
from envclone.ledger.journal import Entries, Row
from envclone.model.errors import InputError, Location, Problem
from envclone.runtimes.process.identity import is_running

IDENTITY = ("experiment", "started", "seed", "fingerprint")


@dataclass
class Tally:
    trials: int = 0
    annotations: int = 0
    known: int = 0
    """Entries of an import that the journal had already."""


def export_lines(root: Path, tally: Tally) -> Iterator[str]:
    yield _as_line(HEADER)
    if (journal := journal_of(root)).exists:
        with journal.entries() as entries:
            for row in entries.oldest_first():
                if not (row.runner and is_running(row.runner)):
                    tally.trials += 1
                    yield _as_line(_trial_entry(entries, row))
            for annotation in entries.annotations():
                tally.annotations += 1
                yield _as_line({"annotation": annotation})
    yield _as_line({"end": tally.trials + tally.annotations})


def export_journal(root: Path, name: str) -> Tally:
    path, tally = Path(name), Tally()
    try:
        if path.exists() and not _may_be_replaced(path):
            message = "exists and is not a journal, so it was left alone; name another file"
            raise InputError(Problem("unwritable-journal", message, Location(name)))
        write_whole(path, "".join(f"{line}\n" for line in export_lines(root, tally)).encode())
    except OSError as error:
        raise InputError(
            Problem("unwritable-journal", f"cannot be written: {error.strerror}", Location(name))
        ) from None
    return tally


def import_journals(root: Path, names: Sequence[str]) -> tuple[Tally, list[Problem]]:
    """All of them or nothing. Every file is read first, so that running trials wait only for the merge."""
    lines = [line for name in names for line in read_journal_file(Path(name), name)]
    tally, experiments = Tally(), set[str]()
    with journal_of(root).entries(write=True) as entries:
        annotations = {each["id"]: each for each in entries.annotations()}
        for line in lines:
            if isinstance(line, TrialLine):
                record = json.loads(line.record)
                experiments.add(record["experiment"])
                tally.trials += _merge_trial(entries, record, line)
                continue
            if made_inert(annotations.setdefault(line["id"], line)) != line:
                raise InputError(Problem("conflicting-entry", f"two different annotations have the id {line['id']}"))
            tally.annotations += entries.annotate(line)
        _merge_details(entries, [line for line in lines if isinstance(line, TrialLine) and line.details])
    tally.known = len(lines) - tally.trials - tally.annotations
    warnings = []
    if experiments and not any(os.path.lexists(root / name) for name in experiments):
        warnings.append(Problem("other-project", "none of these experiments is here; is it this project's journal?"))
    return tally, warnings


def _trial_entry(entries: Entries, row: Row) -> dict[str, Any]:
    entry = {"trial": row.record, "at": row.started, "finished": row.runner is None}
    with suppress(ValueError):  # Damaged details must not keep the verdicts from being shared.
        if kept := details.fetch(entries.database, row.record["id"]):
            entry["details"] = details.to_document(kept)
    return entry


def _merge_trial(entries: Entries, record: dict[str, Any], line: TrialLine) -> bool:
    """Whether the journal has changed."""
    if known := entries.get(record["id"]):
        is_finished = known.runner is None
        keys = (*IDENTITY, "verdict") if is_finished and line.finished else IDENTITY
        if key := next((key for key in keys if made_inert(known.record.get(key)) != record.get(key)), None):
            message = f"the trial {record['id']} is known with another `{key}`, so nothing was imported"
            raise InputError(Problem("conflicting-entry", message, line.location))
        if is_finished or not line.finished:
            return False
    entries.put(record, line.at, None if line.finished else "")
    return True


def _merge_details(entries: Entries, lines: list[TrialLine]) -> None:
    for line in lines:
        trial = json.loads(line.record)["id"]
        with suppress(ValueError):
            if details.fetch(entries.database, trial):
                continue
        details.store(entries.database, trial, details.from_document(json.loads(line.details or "")))


def _may_be_replaced(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(200).replace(b"\0", b"")  # It may be UTF-16.
    return not start or FORMAT.encode() in start


def _as_line(entry: dict[str, Any]) -> str:
    # The same JSON, but GitHub's runner would obey `##[` in a job's output.
    return json.dumps(entry, separators=(",", ":")).replace("##[", r"#\u0023[")

"""The journal as a file: JSON Lines, between a line that names the format and one that counts the entries."""

import io
import json
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from envclone.ledger.details import from_document
from envclone.load.text import read_text
from envclone.model.errors import InputError, Location, Problem
from envclone.report.inert import inert
from envclone.trials.knowledge.annotations import Annotation
from envclone.trials.result import TrialResult, from_record

FORMAT, VERSION = "envclone-journal", 1
HEADER = {"format": FORMAT, "version": VERSION}
MOST_MEGABYTES, LONGEST_LINE = 512, 8 << 20
CLOCK_SLACK = 3600
"""An entry from the future would outrank every later one, so only this much difference between clocks is allowed."""
LATEST_DEADLINE = 4e10
ID, HASH = re.compile("[0-9a-f]{10,64}"), re.compile("[0-9a-f]{40,64}")
NEEDS_ESCAPES = re.compile(r'[^ -~]|\\[^n"]|##\[|::')


@dataclass(frozen=True)
class TrialLine:
    """Its parts stay JSON text, which takes a fraction of the memory."""

    location: Location
    record: str
    at: float
    finished: bool
    details: str | None


def read_journal_file(path: Path, name: str) -> Iterator[TrialLine | dict[str, Any]]:
    """Its trials and annotations, checked, with every text made inert. Files that were joined read as one."""
    count: int | None = None
    is_journal = False
    for number, line in enumerate(io.StringIO(read_text(path, name, MOST_MEGABYTES), newline=None), 1):
        if not line.strip():
            continue
        location = Location(name, number)
        try:
            if count is None:
                _check_header(line)
                count, is_journal = 0, True
            elif "end" in (entry := _parse(line)):
                if entry["end"] != count:
                    raise ValueError(f"there are {count} entries before this line, which counts another number")
                count = None
            else:
                count += 1
                yield _annotation(entry["annotation"]) if "annotation" in entry else _trial(entry, location)
        except ValueError as error:
            raise InputError(Problem("invalid-journal", inert(str(error)[:300]), location)) from None
    if count is not None or not is_journal:
        flaw = "is cut short: its last line must count the entries" if is_journal else "is empty"
        raise InputError(Problem("invalid-journal", f"{flaw}; export it again", Location(name)))


def _check_header(line: str) -> None:
    try:
        header = _parse(line)
    except ValueError:
        header = {}
    if header.get("format") != FORMAT or type(version := header.get("version")) is not int or version < 1:
        raise ValueError("this is not the first line of a journal; `envclone journal export FILE` writes one")
    if version > VERSION:
        raise ValueError(
            f"this journal has format {version}, and this envclone reads up to {VERSION}; upgrade envclone"
        )


def _parse(line: str) -> dict[str, Any]:
    if len(line) > LONGEST_LINE:
        raise ValueError(f"this line is longer than the limit of {LONGEST_LINE >> 20} MB")
    try:
        entry = json.loads(line, parse_constant=_number, parse_float=_number, parse_int=_whole_number)
        entry = made_inert(entry) if NEEDS_ESCAPES.search(line.rstrip("\n")) else entry
    except (ValueError, RecursionError):
        entry = None
    if not isinstance(entry, dict):
        raise ValueError("each line must be one JSON object, with finite numbers")
    return entry


def _number(text: str) -> float:
    if not abs(number := float(text)) < float("inf"):
        raise ValueError(text)
    return number


def _whole_number(text: str) -> int:
    _number(text)
    return int(text)


def made_inert(value: Any) -> Any:
    if isinstance(value, dict):
        return {inert(key): made_inert(each) for key, each in value.items()}
    if isinstance(value, list):
        return [made_inert(each) for each in value]
    return inert(value) if isinstance(value, str) else value


def _trial(entry: Mapping[str, Any], location: Location) -> TrialLine:
    if "trial" not in entry:
        raise ValueError("this is neither a `trial` nor an `annotation`")
    record = _validated(TrialResult, "trial", entry["trial"])
    try:
        result = from_record(entry["trial"])
    except KeyError as error:
        raise ValueError(f"the trial has no {error}") from None
    at, finished = _past(entry.get("at"), "at"), entry.get("finished", True)
    started = datetime.fromisoformat(result.started)
    if started.tzinfo is None or abs(started.timestamp() - at) > 2:
        raise ValueError("`at` and the trial's `started` disagree")
    if type(finished) is not bool or (not finished and result.verdict != "invalid"):
        raise ValueError("`finished` must be true, or false for an invalid trial")
    _check_names(result)
    if (details := entry.get("details")) is not None:
        from_document(details)
    return TrialLine(location, record, at, finished, None if details is None else json.dumps(details))


def _check_names(result: TrialResult) -> None:
    """Some of these reach git and the engine, in `up --like`."""
    if not ID.fullmatch(result.id) or not result.experiment or not result.experiment.isprintable():
        raise ValueError("the trial's `id` or `experiment` is not one that envclone writes")
    abouts = result.services.values()
    if any(not isinstance(each.get(key), str | None) for each in abouts for key in ("commit", "ref", "image")):
        raise ValueError("a service's `commit`, `ref` and `image` must be text")
    hashes = [result.commit, result.fingerprint, *result.refs.values(), *(each.get("commit") for each in abouts)]
    if not all(each is None or HASH.fullmatch(each) for each in hashes):
        raise ValueError("a commit or a fingerprint must be a full hash")


def _annotation(record: Any) -> dict[str, Any]:
    _validated(Annotation, "annotation", record)
    _past(record["made"], "made")
    if not ID.fullmatch(record["id"]):
        raise ValueError("the annotation's `id` is not one that envclone writes")
    if (until := record.get("until")) is not None and not 0 < until < LATEST_DEADLINE:
        raise ValueError("`until` is not a time")
    if (needed := {"assign": "owner", "accept": "until"}.get(record["kind"])) and not record.get(needed):
        raise ValueError(f"the annotation has no `{needed}`")
    return dict(record)


def _past(moment: object, key: str) -> float:
    if isinstance(moment, bool) or not isinstance(moment, int | float) or moment < 86400:
        raise ValueError(f"`{key}` must be a time, in seconds since 1970")
    if moment > time.time() + CLOCK_SLACK:
        raise ValueError("this entry is dated in the future; set right the clock of this machine, or of the other")
    return moment


def _validated(kind: type, what: str, record: object) -> str:
    """Keys that a later envclone has added stay in the text."""
    try:
        _reader(kind).validate_json(text := json.dumps(record), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, (what, *first['loc'])))}: {first['msg']}") from None
    except RecursionError:
        raise ValueError(f"the {what} is nested too deeply") from None
    return text


@cache
def _reader(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)

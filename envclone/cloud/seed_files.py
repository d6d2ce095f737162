"""The files of a seed: records in JSON, JSON Lines or YAML, and the contents of a folder."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from envclone.load.documents import MOST_MEGABYTES, read_document
from envclone.load.text import MEGABYTE, read_text
from envclone.model.errors import InputError, Location, Problem

MOST_FILES = 10_000
MOST_FOLDER_MEGABYTES = 256
LITTER = frozenset({".DS_Store", ".git", ".gitkeep"})


@dataclass(frozen=True)
class SeedFile:
    path: Path
    shown_as: str

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def at(self, line: int = 0) -> Location:
        return Location(self.shown_as, line)

    def refusal(self, message: str, line: int = 0) -> InputError:
        return InputError(seed_problem(message, self.at(line)))

    def text(self) -> str:
        return read_text(self.path, self.shown_as, MOST_MEGABYTES).replace("\r\n", "\n")


@dataclass(frozen=True)
class Record:
    value: Any
    location: Location
    spelling: str | None = None
    """The JSON as it was written, where the record had a line to itself."""


def seed_problem(message: str, location: Location) -> Problem:
    return Problem("bad-seed", message, location)


def read_records(file: SeedFile, *, exact_numbers: bool = False) -> list[Record]:
    """The lines of a .jsonl file, or the entries of a list in JSON or YAML."""
    parse_float = Decimal if exact_numbers else float
    if file.suffix == ".jsonl":
        return _read_lines(file, parse_float)
    document = read_document(file.path, file.shown_as)
    try:
        values = json.loads(file.text(), parse_float=parse_float) if file.suffix == ".json" else document.data
    except ArithmeticError:
        raise file.refusal("has a huge number") from None
    if not isinstance(values, list):
        raise file.refusal("must hold a list")
    return [Record(value, file.at(document.origin.lines.get((index,), 0))) for index, value in enumerate(values)]


def _read_lines(file: SeedFile, parse_float: type) -> list[Record]:
    records, problems = [], []
    # Not splitlines: it also splits at characters that a JSON string may hold.
    for number, line in enumerate(file.text().split("\n"), 1):
        try:
            if spelling := line.strip():
                records.append(Record(json.loads(spelling, parse_float=parse_float), file.at(number), spelling))
        except json.JSONDecodeError as error:
            problems.append(seed_problem(f"is not JSON: {error.msg}", file.at(number)))
        except (RecursionError, ValueError, ArithmeticError):
            problems.append(seed_problem("is nested too deeply, or has a huge number", file.at(number)))
    if problems:
        raise InputError(*problems)
    return records


def files_by_key(seed: SeedFile) -> dict[str, SeedFile]:
    """A folder's files by relative path, in order; or a lone file by its name."""
    files, size = {}, 0
    for key, file in _walk(seed, "") if seed.path.is_dir() else [(seed.path.name, seed)]:
        if not file.path.is_file():
            raise file.refusal("is not a file; a link in a seed must lead to a file")
        if not os.access(file.path, os.R_OK):
            raise file.refusal("cannot be read: Permission denied")
        files[key] = file
        size += file.path.stat().st_size
        if len(files) > MOST_FILES or size > MOST_FOLDER_MEGABYTES * MEGABYTE:
            raise seed.refusal(f"is over the limit of {MOST_FILES:,} files or {MOST_FOLDER_MEGABYTES} MB")
    return files


def _walk(folder: SeedFile, prefix: str) -> Iterator[tuple[str, SeedFile]]:
    try:
        paths = sorted(path for path in folder.path.iterdir() if path.name not in LITTER)
    except OSError as error:
        raise folder.refusal(f"cannot be read: {error.strerror}") from None
    for path in paths:
        entry = SeedFile(path, f"{folder.shown_as}/{path.name}")
        if path.is_dir() and not path.is_symlink():
            yield from _walk(entry, f"{prefix}{path.name}/")
        else:
            yield prefix + path.name, entry

"""A workload's `items` file: one mapping per pass."""

import csv
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from envclone.load.text import read_text
from envclone.model.errors import InputError, Location, Problem

MOST_MEGABYTES = 32
Item = dict[str, Any]


def read_items(path: Path, shown_as: str) -> list[tuple[int, Item]]:
    """Each item, with its line."""
    readers = {".jsonl": _json_lines, ".ndjson": _json_lines, ".csv": _rows, ".tsv": _rows}
    if (reader := readers.get(path.suffix.lower())) is None:
        raise _refusal(f"items must be in a file that ends in one of: {', '.join(readers)}", shown_as)
    if items := list(reader(read_text(path, shown_as, MOST_MEGABYTES), shown_as)):
        return items
    raise _refusal("holds no items", shown_as)


def _json_lines(text: str, name: str) -> Iterator[tuple[int, Item]]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            item = json.loads(line)
        except (ValueError, RecursionError):
            item = None
        if not isinstance(item, dict):
            raise _refusal("each line must be one JSON object", name, number)
        yield number, item


def _rows(text: str, name: str) -> Iterator[tuple[int, Item]]:
    lines = io.StringIO(text, newline="").readlines()
    heading = next((line for line in lines if line.strip()), "")
    delimiter = max(",;\t|", key=heading.count)
    # Excel may name the delimiter on a line of its own.
    if heading.rstrip("\r\n") == f"sep={delimiter}":
        lines[lines.index(heading)] = "\n"
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    columns: list[str] = []
    try:
        for row in reader:
            if not any(cell.strip() for cell in row):
                continue
            if not columns:
                columns = [cell.strip() for cell in row]
                if repeated := next((c for c in columns if c and columns.count(c) > 1), None):
                    raise _refusal(f"the column {repeated!r} is repeated", name, reader.line_num)
            elif any(row[len(columns) :]) or any(columns[len(row) :]):
                raise _refusal(f"this row has {len(row)} cells, and the header {len(columns)}", name, reader.line_num)
            else:
                yield reader.line_num, {column: cell for column, cell in zip(columns, row, strict=False) if column}
    except csv.Error as error:
        raise _refusal(f"is not CSV: {error}", name, reader.line_num) from None


def _refusal(message: str, name: str, line: int = 0) -> InputError:
    return InputError(Problem("invalid-items", message, Location(name, line)))

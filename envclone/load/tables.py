"""A CSV file of items, as spreadsheets and scripts save it."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from envclone.model.errors import InputError, Location, Problem

DELIMITERS = ",;\t|"
MOST_COLUMNS = 20_000
MOST_TITLE_ROWS = 10

Row = tuple[int, list[str]]
"""Its last line, and its cells."""


def read_rows(text: str, name: str) -> Iterator[tuple[int, dict[str, str]]]:
    lines = io.StringIO(text, newline="").readlines()
    # Excel may name the delimiter on a line of its own.
    if stated := next((each for each in DELIMITERS if lines and lines[0].rstrip("\r\n") == f"sep={each}"), None):
        lines[0] = "\n"
    delimiter = stated or max(DELIMITERS, key=lambda each: _fitness(_first_rows(lines, each)))
    header_line, header = next(iter(_first_rows(lines, delimiter)), (0, []))
    columns = [cell.strip() for cell in header]
    if len(columns) > MOST_COLUMNS:
        raise _refusal(f"has more than {MOST_COLUMNS:,} columns", name, header_line)
    while columns and not columns[-1]:
        columns.pop()
    if repeated := next((column for column, count in Counter(columns).items() if column and count > 1), None):
        raise _refusal(f"the column {repeated!r} is repeated", name, header_line)
    advice = f"line {header_line} is read as the header, so remove it if it is a title"
    for line, cells in _rows(lines, delimiter, name):
        if line <= header_line or not _filled(cells):
            continue
        if any(cells[len(header) :]) or len(cells) < len(columns):
            raise _refusal(f"this row has {len(cells)} cells, and the header {len(header)}; {advice}", name, line)
        # pandas and R put row numbers in a first column with no name.
        if place := next((place for place in range(1, len(cells)) if cells[place] and not header[place].strip()), None):
            raise _refusal(f"column {place + 1} has a value here, and no name; {advice}", name, line)
        yield line, {column: cell for column, cell in zip(columns, cells, strict=False) if column}


def _fitness(rows: list[Row]) -> tuple[bool, int, int]:
    """The right delimiter splits the header and the next row alike. A cell further down may hold another."""
    if not rows:
        return False, 0, 0
    (line, header), *below = rows
    is_even = len(header) > 1 and all(len(cells) == len(header) for _, cells in below[:1])
    return is_even, -line, len(header)


def _first_rows(lines: list[str], delimiter: str) -> list[Row]:
    """From the header on, which is the first row unless a title or comments stand above it."""
    rows: list[Row] = []
    with suppress(InputError):  # With the right delimiter, it is raised again when the rows are read.
        rows.extend(islice((row for row in _rows(lines, delimiter, "") if _filled(row[1])), MOST_TITLE_ROWS + 2))
    wide = next((place for place, (_, cells) in enumerate(rows) if _filled(cells) > 1), 0)
    if wide:
        (line_above, above), (line, _) = rows[wide - 1 : wide + 1]
        # Without a gap or a #, it could as well be a file of one column in which a cell lacks its quotes.
        if line > line_above + 1 or above[0].startswith("#"):
            return rows[wide:]
    return rows


def _rows(lines: list[str], delimiter: str, name: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 0
    try:
        for cells in reader:
            if any(cell.endswith(" ") for cell in cells):
                cells = _without_padding(cells, "".join(lines[start : reader.line_num]))
            start = reader.line_num
            yield start, cells
    except csv.Error as error:
        raise _refusal(f"is not CSV: {error}", name, reader.line_num) from None


def _without_padding(cells: list[str], written: str) -> list[str]:
    """The csv module drops the spaces before a cell, but not those after. In quotes, they are meant."""
    quoted = set(written.replace('""', "\0").split('"')[1::2])
    return [cell if cell.replace('"', "\0") in quoted else cell.rstrip(" ") for cell in cells]


def _filled(cells: Iterable[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _refusal(message: str, name: str, line: int) -> InputError:
    return InputError(Problem("invalid-items", message, Location(name, line)))

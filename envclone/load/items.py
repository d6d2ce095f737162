"""A workload's `items` file: one mapping per pass."""

import io
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from envclone.load.documents import MOST_DEPTH, MOST_VALUES, is_within_limits
from envclone.load.tables import read_rows
from envclone.load.text import read_text
from envclone.model.errors import InputError, Location, Problem

MOST_MEGABYTES = 32
MOST_LINES = 2_000_000
TOO_LARGE = f"this item is nested more than {MOST_DEPTH} levels deep, or holds more than {MOST_VALUES:,} values"
Item = dict[str, Any]


def read_items(path: Path, shown_as: str) -> Iterator[tuple[int, Item]]:
    """Each item, with its line."""
    readers = {".jsonl": _json_lines, ".ndjson": _json_lines, ".csv": read_rows, ".tsv": read_rows}
    if (reader := readers.get(path.suffix.lower())) is None:
        raise _refusal(f"items must be in a file that ends in one of: {', '.join(readers)}", shown_as)
    text = read_text(path, shown_as, MOST_MEGABYTES)
    if max(text.count("\n"), text.count("\r")) > MOST_LINES:
        raise _refusal(f"has more than {MOST_LINES:,} lines; items repeat when they run out", shown_as)
    items = reader(text, shown_as)
    if (first := next(items, None)) is None:
        raise _refusal("holds no items", shown_as)
    yield first
    yield from items


def _json_lines(text: str, name: str) -> Iterator[tuple[int, Item]]:
    decoder = json.JSONDecoder(object_pairs_hook=_mapping, parse_float=_finite, parse_constant=_finite)
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                yield number, _item(line, decoder)
            except ValueError as error:
                raise _refusal(str(error), name, number) from None


def _item(line: str, decoder: json.JSONDecoder) -> Item:
    try:
        item = decoder.decode(line)
        if "\\ud" in line or "\\uD" in line:
            json.dumps(item, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise ValueError(f"each line must be one JSON object; at column {error.pos + 1}: {error.msg}") from None
    except UnicodeEncodeError:
        raise ValueError("a \\u escape here is half of a character, which no request can carry") from None
    except RecursionError:
        raise ValueError(TOO_LARGE) from None
    if not isinstance(item, dict):
        raise ValueError("each line must be one JSON object, with no [ ] around them")
    if not is_within_limits(item, line):
        raise ValueError(TOO_LARGE)
    return item


def _mapping(pairs: list[tuple[str, Any]]) -> Item:
    mapping: Item = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {key[:80]!r} is repeated")
        mapping[key] = value
    return mapping


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:80]} is not a finite number; write null, or put it in quotes")
    return number


def _refusal(message: str, name: str, line: int = 0) -> InputError:
    return InputError(Problem("invalid-items", message, Location(name, line)))

"""Telling which format a schema is in, so that no other format is read as a JSON Schema."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from envclone.compat.format import Format
from envclone.compat.json_schema.format import TELLING_KEYS
from envclone.compat.registry import FORMATS, format_named
from envclone.compat.side import Side

DOCUMENT_SUFFIXES = (".json", ".yaml", ".yml")
COMMENT = r"--[^\n]*+|//[^\n]*+|\#[^\n]*+|/\*.*?\*/"
OPENING = re.compile(rf"(?:[\s\ufeff;]|{COMMENT})*+", re.DOTALL)


def detect_format(side: Side) -> str | None:
    """Name the side's format, or return None for a folder or a text that is in none."""
    suffix = side.path.suffix.lower() if side.path else ""
    if side.path and side.path.is_dir():
        return _format_of_folder(side.path)
    if named := _format_of_suffix(suffix):
        return named
    if suffix == ".py":
        raise side.error("bad-schema", "this is Python; name a pydantic model in it as package.module:Model")
    # Before it is parsed as YAML, which it may not be.
    if side.path and suffix not in DOCUMENT_SUFFIXES and (named := _format_of_text(side.text)):
        return named
    data = side.data
    if side.path and data is None:
        raise side.error("bad-schema", "the file holds no schema")
    if named := _first(lambda format: format.is_document and format.is_document(data)):
        return named
    if not isinstance(data, str):
        return (_format_of_files(data) if isinstance(data, dict) else None) or "json-schema"
    if side.path is None and data.lstrip().startswith(("{", "[")):
        raise side.error("bad-schema", "this is JSON as text; pass the parsed document, or a Path")
    return None if side.path else _format_of_text(data)


def may_be(named: str, side: Side) -> bool:
    """Of what is taken for JSON Schema: whether it is in that format as well, as `{"type": "string"}` is Avro."""
    test = format_named(named).may_be_document
    return test is not None and test(side.data)


def _first(claims: Callable[[Format], object]) -> str | None:
    return next((name for name in FORMATS if claims(format_named(name))), None)


def _format_of_suffix(suffix: str) -> str | None:
    return _first(lambda format: suffix.lower() in format.suffixes)


def _format_of_folder(folder: Path) -> str | None:
    """The format of most of its files. Hidden ones are some tool's."""
    paths = (path.relative_to(folder) for path in sorted(folder.rglob("*")))
    suffixes = Counter(path.suffix for path in paths if not any(part.startswith(".") for part in path.parts))
    counts = Counter[str]()
    for suffix, count in suffixes.items():
        if named := _format_of_suffix(suffix):
            counts[named] += count
    return max(counts, key=counts.__getitem__, default=None)


def _format_of_text(text: str) -> str | None:
    """By its first statement, since a comment or a string may hold anything."""
    start = opening.end() if (opening := OPENING.match(text)) else 0
    return _first(lambda format: format.first_statement and format.first_statement.match(text, start))


def _format_of_files(data: dict[Any, Any]) -> str | None:
    """For `{file name: text}`."""
    if not TELLING_KEYS.isdisjoint(data) or not all(isinstance(text, str) for text in data.values()):
        return None
    by_name = next(filter(None, (_format_of_suffix(Path(str(name)).suffix) for name in data)), None)
    by_text = set(map(_format_of_text, data.values()))
    return by_name or (by_text.pop() if len(by_text) == 1 else None)

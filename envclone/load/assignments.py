"""KEY=VALUE words from a command line, as the mapping that a file would hold."""

from collections.abc import Sequence
from typing import Any

from envclone.load.documents import MOST_DEPTH, parse_yaml
from envclone.load.scalars import plain_scalar
from envclone.model.errors import InputError
from envclone.model.fields import describe


def read_assignments(words: Sequence[str]) -> dict[str, Any]:
    """A dot in a key goes one level down."""
    mapping: dict[str, Any] = {}
    for word in words:
        key, _, text = word.partition("=")
        *parents, last = parts = key.split(".")
        if not text or not all(parts):
            hint = "; put quotes around a target, as in 'orders -> stock'" if "=" not in word else ""
            raise InputError(f"{describe(word)} is not a setting; write KEY=VALUE, as in delay=2s{hint}")
        if not word.isascii() and any("\ud800" <= character <= "\udfff" for character in word):
            raise InputError(f"{describe(key)}: it is not UTF-8")
        if len(parts) > MOST_DEPTH:
            raise InputError(f"{describe(key)} is nested more than {MOST_DEPTH} levels deep")
        inner: Any = mapping
        for parent in parents:
            inner = inner.setdefault(parent, {}) if isinstance(inner, dict) else None
        if not isinstance(inner, dict) or last in inner:
            raise InputError(f"{describe(key)} is given twice")
        inner[last] = _value(key, text)
    return mapping


def _value(key: str, text: str) -> object:
    """Only what starts as a list, a mapping or a quotation is parsed, so `*`, `#` and `: ` need no second quotes."""
    if not text.lstrip().startswith(("{", "[", '"', "'")):
        return plain_scalar(text)
    try:
        document, problems = parse_yaml(text, key)
    except InputError as error:
        problems = list(error.problems)
    if problems:
        raise InputError(*(f"{key}: {problem.message}" for problem in problems))
    return document.data

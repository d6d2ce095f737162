"""Finding and comparing JSON values."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from jsonpath_rfc9535 import JSONPathError, JSONPathQuery
from jsonpath_rfc9535 import compile as compile_path

from envclone.trials.observing.measured import NotMeasurableError

SCALAR = re.compile(r"(?i:true|false)|-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?")
# So that 0.4 is within 0.1 of 0.3.
ROUNDING = 1e-9


@lru_cache(maxsize=256)
def _compiled(path: str) -> JSONPathQuery:
    return compile_path(path)


def is_singular(path: str) -> bool:
    return _compiled(path).singular_query()


def find(path: str, document: Any) -> tuple[bool, Any]:
    """Whether the path is there, and its value. With a wildcard or a filter, that is the list of its matches."""
    try:
        matches = [] if document is None else _compiled(path).find(document).values()
    except JSONPathError:
        raise NotMeasurableError(f"a message is too deep to look for `{path}` in") from None
    if not matches:
        return False, None
    return True, matches[0] if is_singular(path) else matches


def spelled(value: Any) -> Any:
    """The number or boolean that a text spells, since a CSV cell has no type. Anything else as it is."""
    return json.loads(value.lower()) if isinstance(value, str) and SCALAR.fullmatch(value) else value


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def same(left: Any, right: Any, tolerance: float = 0.0) -> bool:
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(value, right[key], tolerance) for key, value in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(same(a, b, tolerance) for a, b in zip(left, right, strict=True))
    # Two texts are compared as text, or version 1.10 would be version 1.1.
    if tolerance or isinstance(left, str) != isinstance(right, str):
        left, right = spelled(left), spelled(right)
    if tolerance and is_number(left) and is_number(right):
        return bool(left == right or abs(left - right) <= tolerance * (1 + ROUNDING))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)


def is_among(value: Any, choices: Iterable[Any]) -> bool:
    """Each choice is a value or a compiled pattern."""
    return value is not None and any(
        choice.search(as_text(value)) if isinstance(choice, re.Pattern) else same(value, choice) for choice in choices
    )

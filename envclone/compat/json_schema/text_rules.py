"""The keywords that test a string, each run by the library's validator."""

from collections.abc import Callable
from functools import lru_cache

import jsonschema_rs

from envclone.compat.json_schema.keywords import DRAFT_URIS, LATEST
from envclone.compat.solver.constraints import TextRule

KNOWN_FORMATS = frozenset(jsonschema_rs.known_formats(jsonschema_rs.Draft202012))


def text_rule(keyword: str, argument: str, wanted: bool = True) -> TextRule:
    testable = keyword != "format" or argument in KNOWN_FORMATS
    return TextRule(keyword, argument, _check(keyword, argument) if testable else None, wanted=wanted)


def matches(pattern: str, text: str) -> bool:
    return _check("pattern", pattern)(text)


@lru_cache(maxsize=1024)
def _check(keyword: str, argument: str) -> Callable[[str], bool]:
    # Only up to draft 7 do contentEncoding and contentMediaType refuse anything.
    schema = {"$schema": DRAFT_URIS[7 if keyword.startswith("content") else LATEST], keyword: argument}
    return jsonschema_rs.validator_for(schema, validate_formats=True, offline=True).is_valid

"""The keywords that test a string, each run by the library's validator."""

from collections.abc import Callable
from functools import lru_cache

import jsonschema_rs

from envclone.compat.json_schema.keywords import DRAFT_URIS, LATEST
from envclone.compat.solver.constraints import TextRule
from envclone.compat.solver.formula import AllOf, Formula
from envclone.compat.solver.literals import one_of_values

KNOWN_FORMATS = frozenset(jsonschema_rs.known_formats(jsonschema_rs.Draft202012))


def pattern_rule(pattern: str) -> TextRule:
    """Raises the library's `ValidationError` if the pattern is no regular expression."""
    return TextRule("pattern", pattern, _check(LATEST, pattern=pattern))


def format_rule(name: str) -> TextRule:
    return TextRule("format", name, _check(LATEST, format=name) if name in KNOWN_FORMATS else None)


def content_rule(**keywords: str) -> TextRule:
    """`contentEncoding` and `contentMediaType` make one test, since the type is that of the decoded text."""
    return TextRule("content", ", ".join(keywords.values()), _check(7, **keywords))


def other_names(names: list[str], patterns: list[str]) -> Formula:
    """The property names that `additionalProperties` is about."""
    return AllOf(~one_of_values(names), *(~pattern_rule(pattern) for pattern in patterns))


@lru_cache(maxsize=1024)
def _check(draft: int, **keywords: str) -> Callable[[str], bool]:
    schema = {"$schema": DRAFT_URIS[draft], **keywords}
    return jsonschema_rs.validator_for(schema, validate_formats=True, offline=True).is_valid

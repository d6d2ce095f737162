"""The keywords that test a string, each run by the library's validator."""

from functools import lru_cache, partial

import jsonschema_rs

from envclone.compat.json_schema.keywords import DRAFT_URIS, LATEST
from envclone.compat.json_schema.place import Place
from envclone.compat.limits import Undecided
from envclone.compat.solver.constraints import TextRule
from envclone.compat.solver.formula import AllOf, Formula
from envclone.compat.solver.literals import one_of_values

KNOWN_FORMATS = frozenset(jsonschema_rs.known_formats(jsonschema_rs.Draft202012))


@lru_cache(maxsize=1024)
def pattern_rule(pattern: str) -> TextRule:
    """Raises the library's `ValidationError` if the pattern is no regular expression."""
    return TextRule("pattern", pattern, partial(_matches, _validator(LATEST, pattern=pattern), pattern))


def _matches(validator: jsonschema_rs.Validator, pattern: str, text: str) -> bool:
    """`is_valid` would call a search that was given up a mismatch."""
    error = next(validator.iter_errors(text), None)
    if error and not isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Pattern):
        raise Undecided(f"the pattern {pattern!r} takes too long to run")
    return error is None


def format_rule(name: str) -> TextRule:
    return TextRule("format", name, _validator(LATEST, format=name).is_valid if name in KNOWN_FORMATS else None)


def content_rule(**keywords: str) -> TextRule:
    """`contentEncoding` and `contentMediaType` make one test, since the type is that of the decoded text."""
    return TextRule("content", ", ".join(keywords.values()), _validator(7, **keywords).is_valid)


def other_names(names: list[str], patterns: list[str]) -> Formula:
    """The property names that `additionalProperties` is about."""
    return AllOf(~one_of_values(names), *(~pattern_rule(pattern) for pattern in patterns))


def for_name(place: Place, name: str) -> list[Place]:
    """The subschemas of `place` for one property."""
    parts = [part for pattern, part in place.named("patternProperties").items() if pattern_rule(pattern).test(name)]
    if named := place.named("properties").get(name):
        parts.append(named)
    return parts or place.under("additionalProperties")


@lru_cache(maxsize=1024)
def _validator(draft: int, **keywords: str) -> jsonschema_rs.Validator:
    schema = {"$schema": DRAFT_URIS[draft], **keywords}
    return jsonschema_rs.validator_for(schema, validate_formats=True, offline=True)

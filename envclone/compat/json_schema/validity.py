"""Refusing what is not a valid JSON Schema, with the line of the mistake."""

import json
import math
import re
import warnings
from typing import Any

import jsonschema_rs

from envclone.compat.json_path import json_path
from envclone.compat.json_schema.dialect import spellings
from envclone.compat.json_schema.keywords import ANNOTATING, DRAFT_URIS
from envclone.compat.json_schema.place import Keys, Place
from envclone.compat.json_schema.text_rules import pattern_rule
from envclone.compat.limits import MOST_CHARACTERS, MOST_DIGITS, MOST_NESTING, MOST_VALUES, Undecided
from envclone.compat.side import Side
from envclone.model.errors import InputError

DRAFT_NAMES = {19: "2019-09", 20: "2020-12"}
TOO_LARGE = 10**MOST_DIGITS
SURROGATE = re.compile("[\ud800-\udfff]")


def require_valid(place: Place) -> None:
    if isinstance(place.schema, bool):
        return
    if not isinstance(place.schema, dict):
        raise place.error("bad-schema", "a JSON Schema is an object, true or false")
    try:
        jsonschema_rs.meta.validate({**place.schema, "$schema": DRAFT_URIS[place.draft]})
    except jsonschema_rs.ValidationError as outer:
        error = _innermost(outer)
        at, draft = json_path((*place.keys, *error.instance_path)), DRAFT_NAMES.get(place.draft, place.draft)
        message = f"{at} is not valid in JSON Schema draft {draft}: {_complaint(error)}"
        raise place.error("bad-schema", message + _older_draft(place), *error.instance_path) from None


def _innermost(error: jsonschema_rs.ValidationError) -> jsonschema_rs.ValidationError:
    """Where a keyword may be a schema or a list, the meta-schema says only that it is neither."""
    branches = error.kind.as_dict()["context"] if error.kind.name == "anyOf" else ()
    inner = (_innermost(errors[0]) for errors in branches if errors)
    return max(inner, key=lambda each: len(each.instance_path), default=error)


def _complaint(error: jsonschema_rs.ValidationError) -> str:
    if error.kind.name == "enum":  # The meta-schemas list nothing but types.
        choices = [str(option) for option in error.kind.as_dict()["options"]]
        return f"{json.dumps(error.instance, ensure_ascii=False)[:60]} is not a type; choose from: {', '.join(choices)}"
    return error.message[:200]


def require_valid_rules(place: Place) -> None:
    """For what is only referred to, where no other tool would mind a slip in `examples` or `title`."""
    try:
        require_valid(place)
    except InputError:
        _drop_annotations(place)
        require_valid(place)


def _drop_annotations(place: Place) -> None:
    for keyword in ANNOTATING if isinstance(place.schema, dict) else ():
        place.schema.pop(keyword, None)
    for parts in place.parts.values():
        for part in parts.values():
            _drop_annotations(part)


def _older_draft(place: Place) -> str:
    """Advice for a schema that does not state its draft, and is valid in an older one."""
    if place.keys or "$schema" in place.file.side.data:
        return ""
    for uri in (DRAFT_URIS[7], DRAFT_URIS[4]):
        if jsonschema_rs.meta.is_valid({**place.schema, "$schema": uri}):
            return f"; if it is written in an older draft, add $schema: {uri}"
    return ""


def respell_patterns(schema: dict[str, Any]) -> None:
    """Changes only those that the validator refuses or misreads, and would accept respelled."""
    if isinstance(pattern := schema.get("pattern"), str):
        schema["pattern"] = _runnable(pattern)
    if isinstance(patterned := schema.get("patternProperties"), dict):
        renamed = {_runnable(pattern): part for pattern, part in patterned.items()}
        if len(renamed) == len(patterned):
            schema["patternProperties"] = renamed


def _runnable(pattern: str) -> str:
    return next(filter(_runs, spellings(pattern)), pattern)


def _runs(pattern: str) -> bool:
    try:
        pattern_rule(pattern)
    except jsonschema_rs.ValidationError:
        return False
    return True


def _runs_in_python(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError):
        return False
    return True


def require_valid_patterns(place: Place) -> None:
    patterns: dict[Keys, str] = {("patternProperties", name): name for name in place.named("patternProperties")}
    if place.says("pattern"):
        patterns["pattern",] = place.get("pattern")
    for keys, pattern in patterns.items():
        if _runs(pattern):
            continue
        if _runs_in_python(pattern):
            raise Undecided(f"{place.where(*keys)} has the pattern {pattern!r}, which envclone cannot run")
        raise place.error("bad-schema", f"{pattern!r} is not a regular expression", *keys)


def private_copy(side: Side) -> Any:
    """A copy of the document, which is then known to be JSON and of a bearable size."""
    values = characters = 0

    def copy(value: Any, keys: Keys) -> Any:
        nonlocal values, characters
        if (values := values + 1) > MOST_VALUES or len(keys) > MOST_NESTING:
            raise Undecided(f"{side.name} passes the limit of {MOST_VALUES:,} values or {MOST_NESTING} levels")
        if isinstance(value, dict):
            return {copy(str(key), keys): copy(member, (*keys, key)) for key, member in value.items()}
        if isinstance(value, list | tuple):
            return [copy(item, (*keys, index)) for index, item in enumerate(value)]
        if isinstance(value, str):
            if (characters := characters + len(value)) > MOST_CHARACTERS:
                raise Undecided(f"{side.name} passes the limit of {MOST_CHARACTERS:,} characters")
            if SURROGATE.search(value):
                raise Undecided(f"{side.name} holds half of a surrogate pair, which is not text")
            return str.__str__(value)  # The plain text, also of an enum's member.
        if isinstance(value, bool | None):
            return value
        if isinstance(value, int):
            if abs(value) >= TOO_LARGE:
                raise Undecided(f"{side.name} passes the limit of {MOST_DIGITS:,} digits in a number")
            return int(value)
        if isinstance(value, float) and math.isfinite(value):
            return float(value)
        raise side.error("bad-schema", f"{json_path(keys)} is {value!r}, which JSON does not have", *keys)

    return copy(side.data, ())

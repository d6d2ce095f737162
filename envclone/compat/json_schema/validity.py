"""Refusing what is not a valid JSON Schema, with the line of the mistake."""

import math
import re
from typing import Any

import jsonschema_rs

from envclone.compat.json_path import json_path
from envclone.compat.json_schema.keywords import DRAFT_URIS
from envclone.compat.json_schema.place import Keys, Place
from envclone.compat.json_schema.text_rules import pattern_rule
from envclone.compat.limits import MOST_NESTING, MOST_VALUES, Undecided
from envclone.compat.side import Side

DRAFT_NAMES = {19: "2019-09", 20: "2020-12"}
SURROGATE = re.compile("[\ud800-\udfff]")


def require_valid(place: Place) -> None:
    if isinstance(place.schema, bool):
        return
    if not isinstance(place.schema, dict):
        raise place.error("bad-schema", "a JSON Schema is an object, true or false")
    try:
        jsonschema_rs.meta.validate({**place.schema, "$schema": DRAFT_URIS[place.draft]})
    except jsonschema_rs.ValidationError as error:
        at, draft = json_path((*place.keys, *error.instance_path)), DRAFT_NAMES.get(place.draft, place.draft)
        message = f"{at} is not valid in JSON Schema draft {draft}: {error.message[:200]}"
        raise place.error("bad-schema", message, *error.instance_path) from None


def require_valid_patterns(place: Place) -> None:
    patterns: dict[Keys, str] = {("patternProperties", name): name for name in place.named("patternProperties")}
    if place.says("pattern"):
        patterns["pattern",] = place.get("pattern")
    for keys, pattern in patterns.items():
        try:
            pattern_rule(pattern)
        except jsonschema_rs.ValidationError:
            raise place.error("bad-schema", f"{pattern!r} is not a regular expression", *keys) from None


def private_copy(side: Side) -> Any:
    """A copy of the document, which is then known to be JSON and of a bearable size."""
    values = 0

    def copy(value: Any, keys: Keys) -> Any:
        nonlocal values
        if (values := values + 1) > MOST_VALUES or len(keys) > MOST_NESTING:
            raise Undecided(f"{side.name} passes the limit of {MOST_VALUES:,} values or {MOST_NESTING} levels")
        if isinstance(value, dict):
            return {copy(str(key), keys): copy(member, (*keys, key)) for key, member in value.items()}
        if isinstance(value, list | tuple):
            return [copy(item, (*keys, index)) for index, item in enumerate(value)]
        if isinstance(value, str) and SURROGATE.search(value):
            raise Undecided(f"{side.name} holds half of a surrogate pair, which is not text")
        if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
            return value
        raise side.error("bad-schema", f"{json_path(keys)} is {value!r}, which JSON does not have", *keys)

    return copy(side.data, ())

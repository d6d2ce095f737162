"""Holding a real value against a JSON Schema. It may be a secret, so nothing here repeats it."""

import re
from collections.abc import Sequence
from typing import Any

from jsonschema_rs import ReferencingError, ValidationError

from envclone.compat.json_path import json_path
from envclone.compat.json_schema.decision import load_bundle
from envclone.compat.json_schema.explain import refusing_place, shown, telling_errors
from envclone.compat.json_schema.keywords import CONSTRAINING, DEFINITIONS, HOLD_SUBSCHEMAS
from envclone.compat.json_schema.library import require_bearable, validator_for
from envclone.compat.limits import Undecided
from envclone.compat.side import Side

LONGEST_NAME = 60
# As a programmer names a field. Any other key may be an id, an address or a token.
FIELD_NAME = re.compile(r"[_$@]*[A-Za-z][a-z]{0,19}(?:[_-][a-z]{1,19}|[A-Z][a-z]{2,19})*(?:Id|ID|At|By|URL)?\d?")
TYPE_NAMES = {
    type(None): "null",
    bool: "a boolean",
    int: "an integer",
    float: "a number",
    str: "a string",
    list: "an array",
    dict: "an object",
}


def value_problems(side: Side, value: Any) -> list[str]:
    """Each rule that `value` breaks, with its path and the rule's place. Raises `Undecided` when it cannot tell.

    Formats are asserted, since the static proof takes a sender to keep to them.
    """
    try:
        return side.loaded(_Rules).problems(value)
    except (ValueError, RecursionError, ReferencingError):
        # The library's own words would quote the value.
        raise Undecided(f"a value could not be held against {side.name}: it is nested too deeply or not text") from None


class _Rules:
    def __init__(self, side: Side) -> None:
        self._bundle = bundle = load_bundle(side)
        if any(map(bundle.root.says, DEFINITIONS)) and CONSTRAINING.isdisjoint(bundle.root.schema):
            raise Undecided(f"{side.name} holds only definitions, so it accepts anything; add a $ref to one")
        try:
            self._validator = validator_for(bundle, asserts_formats=bool(bundle.formats))
        except (ValidationError, ReferencingError) as error:
            raise Undecided(f"{side.name} could not be analysed: {error.message}") from None
        self._declared = {name for place in bundle.places for name in place.named("properties")}
        self._has_unions = any(place.under("anyOf", "oneOf") for place in bundle.places)

    def problems(self, value: Any) -> list[str]:
        if self._has_unions:
            require_bearable(self._bundle, value)
        if self._validator.is_valid(value):
            return []
        return list(dict.fromkeys(map(self._sentence, telling_errors(value, self._validator))))

    def _sentence(self, error: ValidationError) -> str:
        path, keyword = self._path(error.instance_path), error.kind.name
        if "BacktrackLimit" in type(error.kind).__name__:
            raise Undecided(f"{path}: a pattern of {self._bundle.side.name} takes too long to run")
        place, stated = refusing_place(error, self._bundle)
        at = f" ({place.where(stated) if place and place.says(stated) else (place or self._bundle.root).where()})"
        if keyword == "required":
            return f"{path}{_step(error.kind.as_dict()['property'])} is missing, but the schema requires it{at}"
        if keyword in ("additionalProperties", "unevaluatedProperties"):
            name = error.kind.as_dict()["unexpected"][0]
            is_field = name in self._declared or (len(name) <= LONGEST_NAME and FIELD_NAME.fullmatch(name))
            return f"{path}{_step(name) if is_field else '[*]'} is a property that the schema does not allow{at}"
        if keyword == "falseSchema":
            return f"{path} has what the schema does not allow{at}"
        is_plain = place is not None and place.says(stated) and stated not in HOLD_SUBSCHEMAS
        rule = f"{stated}: {shown(place.get(stated))}" if place and is_plain else keyword
        if keyword == "type":
            return f"{path} is {TYPE_NAMES.get(type(error.instance), 'another type')}, but the schema says {rule}{at}"
        return f"{path} breaks the rule {rule}{at}"

    def _path(self, steps: Sequence[str | int]) -> str:
        """Indices and the keys of maps are data, and would make a new sentence of each."""
        return "$" + "".join(_step(name) if name in self._declared else "[*]" for name in map(str, steps))


def _step(name: str | int) -> str:
    return json_path([name]).removeprefix("$")

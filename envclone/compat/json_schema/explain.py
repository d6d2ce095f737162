"""Saying where a witness parts the two sides, and what each says there."""

import json
from collections.abc import Sequence
from itertools import islice
from typing import Any

from jsonschema_rs import ValidationError, Validator

from envclone.compat.json_path import json_path
from envclone.compat.json_schema.bundle import Bundle
from envclone.compat.json_schema.keywords import IN_PLACE
from envclone.compat.json_schema.place import Place, reachable
from envclone.compat.json_schema.text_rules import for_name
from envclone.compat.limits import MOST_REASONS, Undecided

MOST_SHOWN = 60
MOST_ERRORS = 50


def explain(witness: Any, validator: Validator, sender: Bundle, receiver: Bundle) -> tuple[str, ...]:
    """`validator` is the receiver's."""
    return tuple(dict.fromkeys(_reason(error, sender, receiver) for error in telling_errors(witness, validator)))


def telling_errors(witness: Any, validator: Validator) -> list[ValidationError]:
    return [_most_telling(error) for error in islice(validator.iter_errors(witness), MOST_REASONS)]


def refusing_place(error: ValidationError, receiver: Bundle) -> tuple[Place | None, str]:
    """The receiver's subschema, and its keyword."""
    location = error.absolute_keyword_location or ""
    holder, _, stated = (location, "", "") if error.kind.name == "falseSchema" else location.rpartition("/")
    return receiver.place_at(holder), stated


def _reason(error: ValidationError, sender: Bundle, receiver: Bundle) -> str:
    path, keyword = list(error.instance_path), error.kind.name
    place, stated = refusing_place(error, receiver)
    if "BacktrackLimit" in type(error.kind).__name__:
        raise Undecided(f"{json_path(path)}: the receiver's pattern takes too long to run")
    sends, refuses = f"may send {shown(error.instance)}", "allows nothing there"
    if keyword == "required":
        path, sends, refuses = [*path, error.kind.as_dict()["property"]], "may leave it out", "requires it"
    elif keyword in ("additionalProperties", "unevaluatedProperties"):
        path = [*path, error.kind.as_dict()["unexpected"][0]]
        sends, refuses = "may send it", "does not allow that property"
    elif keyword != "falseSchema":
        refuses = f"says {stated}: {shown(place.get(stated))}" if place and place.says(stated) else f"fails {keyword}"
    sent_at = _declaration(sender.root, path)
    refused_at = place.where(stated) if place and place.says(stated) else (place or receiver.root).where()
    return f"{json_path(path)}: the sender {sends} ({sent_at.where()}), but the receiver {refuses} ({refused_at})"


def _most_telling(error: ValidationError) -> ValidationError:
    """In a union that nothing matched, the error of the one branch that the value was meant for."""
    branches = error.kind.as_dict().get("context") if error.kind.name in ("anyOf", "oneOf") else None
    if not branches or not all(branches):
        return error
    depth = len(error.instance_path)
    meant = [errors for errors in branches if not any(_rules_out(each, depth) for each in errors[:MOST_ERRORS])]
    return _most_telling(meant[0][0]) if len(meant) == 1 else error


def _rules_out(error: ValidationError, depth: int) -> bool:
    """Whether the value is of another type than the branch, or has another tag."""
    below = len(error.instance_path) - depth
    is_tag = error.kind.name == "const" or (error.kind.name == "enum" and len(error.kind.as_dict()["options"]) == 1)
    return (error.kind.name == "type" and below == 0) or (is_tag and below <= 1)


def _declaration(root: Place, path: Sequence[str | int]) -> Place:
    """The sender's subschema for `path`, or for as much of it as the sender describes."""
    places = [root]
    for step in path:
        applied = reachable(places, IN_PLACE)
        if isinstance(step, int):
            parts = [place.for_item(step) for place in applied]
        else:
            parts = [place.named("properties").get(step) for place in applied]
            if not any(parts):
                parts = [part for place in applied for part in for_name(place, step) if part.schema is not False]
        if not any(parts):
            break
        places = [part for part in parts if part]
    return places[0]


def shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    if len(text) <= MOST_SHOWN:
        return text
    size = f" (length {len(value):,})" if isinstance(value, str | list) else ""
    return f"{text[:MOST_SHOWN]}...{size}"

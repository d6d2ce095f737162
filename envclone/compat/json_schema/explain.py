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
from envclone.compat.limits import Undecided

MOST_REASONS = 3
MOST_SHOWN = 60
MOST_ERRORS = 50


def explain(witness: Any, validator: Validator, sender: Bundle, receiver: Bundle) -> tuple[str, ...]:
    """`validator` is the receiver's."""
    errors = islice(validator.iter_errors(witness), MOST_REASONS)
    return tuple(dict.fromkeys(_reason(_most_telling(error), sender, receiver) for error in errors))


def _reason(error: ValidationError, sender: Bundle, receiver: Bundle) -> str:
    path, keyword = list(error.instance_path), error.kind.name
    holder, _, stated = (error.absolute_keyword_location or "").rpartition("/")
    place = receiver.place_at(holder)
    if "BacktrackLimit" in type(error.kind).__name__:
        raise Undecided(f"{json_path(path)}: the receiver's pattern takes too long to run")
    sends, refuses = f"may send {_shown(error.instance)}", "allows nothing there"
    if keyword == "required":
        path, sends, refuses = [*path, error.kind.as_dict()["property"]], "may leave it out", "requires it"
    elif keyword in ("additionalProperties", "unevaluatedProperties"):
        path = [*path, error.kind.as_dict()["unexpected"][0]]
        sends, refuses = "may send it", "does not allow that property"
    elif keyword != "falseSchema":
        refuses = f"says {stated}: {_shown(place.get(stated))}" if place and place.says(stated) else f"fails {keyword}"
    sent_at = _declaration(sender.root, path)
    refused_at = _line(place, stated) if place else ""
    return f"{json_path(path)}: the sender {sends}{_line(sent_at)}, but the receiver {refuses}{refused_at}"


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
            break
        places = [part for part in parts if part]
    return places[0]


def _line(place: Place, *keys: str) -> str:
    side = place.file.side
    return f" ({side.place(*place.keys, *keys)})" if side.has_lines else ""


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    if len(text) <= MOST_SHOWN:
        return text
    size = f" (length {len(value):,})" if isinstance(value, str | list) else ""
    return f"{text[:MOST_SHOWN]}...{size}"

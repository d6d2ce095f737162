"""Deciding any pair of JSON Schemas."""

from contextlib import suppress

from jsonschema_rs import ReferencingError, ValidationError

from envclone.compat.json_schema.bundle import Bundle
from envclone.compat.json_schema.comparison import Comparison
from envclone.compat.json_schema.keywords import CONSTRAINING, DEFINITIONS, looks_like_schema, misplaced_keys
from envclone.compat.limits import Undecided
from envclone.compat.result import Compatibility
from envclone.compat.side import Side


def validate(side: Side) -> None:
    with suppress(Undecided, RecursionError):
        side.loaded(load_bundle)


def compare(left: Side, right: Side, strict: bool) -> Compatibility:
    try:
        return _decide(left, right, strict)
    except Undecided as undecided:
        reason = str(undecided)
    except RecursionError:
        reason = "the schemas are nested too deeply to be decided"
    except (ValidationError, ReferencingError) as error:
        reason = f"the schemas could not be analysed: {error.message}"
    return Compatibility("unknown", reasons=(reason,))


def _decide(left: Side, right: Side, strict: bool) -> Compatibility:
    try:
        sender = left.loaded(load_bundle)
    except Undecided:
        validate(right)  # Bad input outranks doubt.
        raise
    receiver = right.loaded(load_bundle)
    result = Comparison(sender, receiver, strict).decide()
    if result.verdict == "compatible" and not strict:
        _refuse_hollow_proof(sender, receiver)
    return result


def load_bundle(side: Side) -> Bundle:
    if not side.fragment and not looks_like_schema(side.data):
        raise Undecided(f"{side.name} looks like a message, not a JSON Schema; if it is one, give it a $schema")
    return Bundle(side)


def _refuse_hollow_proof(sender: Bundle, receiver: Bundle) -> None:
    """Some slips make a proof true of the schemas and false of what their authors meant."""
    if any(map(receiver.root.says, DEFINITIONS)) and CONSTRAINING.isdisjoint(receiver.root.schema):
        advice = "name one after a # in the path, or add a $ref to one"
        raise Undecided(f"{receiver.side.name} holds only definitions, so it accepts anything; {advice}")
    for place in sender.places:
        if place.get("nullable") is True:
            at = place.where("nullable")
            raise Undecided(f'{at} says nullable, which JSON Schema ignores; add "null" to the type in its place')
    for place in (*receiver.places, *sender.places):
        for key, advice in misplaced_keys(place.schema):
            at = place.where(key)
            raise Undecided(f"{at} says {key!r}, which JSON Schema ignores; {advice}")

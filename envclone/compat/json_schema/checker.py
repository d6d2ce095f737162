"""Deciding a pair of JSON Schemas."""

import jsonschema_rs
from jsonschema_rs.canonical import CanonicalizationError, Containment

from envclone.compat.result import Compatibility
from envclone.compat.side import Side


def validate(side: Side) -> None:
    try:
        jsonschema_rs.meta.validate(side.data)
    except jsonschema_rs.ValidationError as error:
        raise side.error("bad-schema", error.message, *error.instance_path) from None


def compare(left: Side, right: Side, strict: bool) -> Compatibility:
    validate(left)
    validate(right)
    try:
        sent, accepted = (jsonschema_rs.canonicalize(side.data, offline=True) for side in (left, right))
        if accepted.covers(sent) == Containment.YES:
            return Compatibility("compatible")
    except (CanonicalizationError, jsonschema_rs.ValidationError) as error:
        return Compatibility("unknown", reasons=(error.message,))
    return Compatibility("unknown", reasons=("the receiver was not shown to accept all that the sender allows",))

"""Holding a real queue message against an Avro schema."""

import json
from base64 import b64decode
from io import BytesIO

from avro.io import BinaryDecoder, DatumReader
from avro.schema import Schema

from envclone.compat.avro.json_values import fits, json_problems
from envclone.compat.avro.library import READ_ERRORS, library_schema
from envclone.compat.avro.load import root_type
from envclone.compat.avro.samples import untagged
from envclone.compat.limits import Budget, Undecided
from envclone.compat.side import Side

MOST_PROBLEMS = 10
SINGLE_OBJECT = b"\xc3\x01"  # then 8 bytes of fingerprint
REGISTRY = b"\x00"  # then 4 bytes of schema id
CONTAINER_FILE = b"Obj\x01"


def message_problems(side: Side, body: str) -> list[str]:
    """What is wrong with a body that is JSON text, or base64 of Avro's binary. Raises `Undecided` if it cannot tell.

    Binary names no fields, so it can be held only against the schema that it was written with.
    """
    try:
        as_json = _as_json(side, body)
        as_binary = _as_binary(side, body) if as_json != [] else None  # Some text, such as 1234, is both.
    except RecursionError:
        raise Undecided("the message is nested too deeply to be checked") from None
    if as_json is None and as_binary is None:
        return [f"the message is neither JSON nor base64, so it is not Avro ({side.name})"]
    return [] if as_binary == [] else as_json or as_binary or []


def _as_json(side: Side, body: str) -> list[str] | None:
    try:
        value = json.loads(body)
    except ValueError:
        return None
    return list(dict.fromkeys(json_problems(root_type(side), value, Budget())))[:MOST_PROBLEMS]


def _as_binary(side: Side, body: str) -> list[str] | None:
    try:
        encoded = b64decode("".join(body.split()), validate=True)
    except ValueError:
        return None
    if encoded.startswith(SINGLE_OBJECT + side.loaded(_schema).fingerprint()):
        problem = _binary_problem(side, encoded[10:])
    elif problem := _binary_problem(side, encoded):
        if encoded.startswith(REGISTRY) and len(encoded) > 5:
            if not _binary_problem(side, encoded[5:]):
                return []
            raise Undecided("the message seems to name a schema in a registry, which is not at hand")
        if encoded.startswith((SINGLE_OBJECT, CONTAINER_FILE)):
            raise Undecided(f"the message names or carries a schema of its own, and not that of {side.name}")
    return (
        [f"the message is not {root_type(side)} in Avro's binary encoding ({side.name}): {problem}"] if problem else []
    )


def _schema(side: Side) -> Schema:
    return library_schema(root_type(side))


def _binary_problem(side: Side, encoded: bytes) -> str | None:
    buffer = BytesIO(encoded)
    try:
        datum = DatumReader(side.loaded(_schema)).read(BinaryDecoder(buffer))
    except READ_ERRORS:
        return "it cannot be decoded"  # The library's own words would quote the message.
    if buffer.tell() < len(encoded):
        return "bytes are left over"
    return None if fits(root_type(side), untagged(datum, as_json=True), Budget()) else "a number in it is out of range"

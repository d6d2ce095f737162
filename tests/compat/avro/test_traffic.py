"""Queue messages against an Avro schema."""

import json
from base64 import b64encode
from io import BytesIO

import avro.io
import avro.schema
import pytest

from envclone.compat.avro.traffic import message_problems
from envclone.compat.limits import Undecided
from envclone.compat.side import Side
from tests.compat.avro.schemas import array, enum, record

ORDER = record("shop.Order", id="int", note=(["null", "string"], {"default": None}), states=array(enum("NEW")))
SCHEMA = avro.schema.parse(json.dumps(ORDER))


def binary(before=b"", after=b""):
    buffer = BytesIO()
    avro.io.DatumWriter(SCHEMA).write({"id": 7, "note": "hi", "states": ["NEW"]}, avro.io.BinaryEncoder(buffer))
    return b64encode(before + buffer.getvalue() + after).decode()


VALID = {
    "Avro's JSON": '{"id": 1, "note": {"string": "x"}, "states": []}',
    "a bare union": '{"id": 1, "note": "x", "states": ["NEW"]}',
    "a default left out": '{"id": 1, "states": []}',
    "binary": binary(),
    "a single object": binary(b"\xc3\x01" + SCHEMA.fingerprint()),
    "a registry's framing": binary(b"\0\0\0\0\x09"),
}
INVALID = {
    "a missing field": ('{"states": []}', "$.id is missing"),
    "too large for an int": ('{"id": 2147483648, "states": []}', "$.id does not fit int"),
    "true is no number": ('{"id": true, "states": []}', "$.id does not fit int"),
    "the wrong branch": ('{"id": 1, "note": {"int": 1}, "states": []}', "$.note fits none of [null, string]"),
    "another symbol": ('{"id": 1, "states": ["secret", "secret"]}', "$.states[*] does not fit enum shop.E"),
    "more bytes": (binary(after=b"x"), "left over"),
    "too few bytes": (binary()[:4], "cannot be decoded"),
    "plain text": ("a secret!", "neither JSON nor base64"),
}


@pytest.mark.parametrize("body", VALID.values(), ids=VALID.keys())
def test_valid(body):
    assert message_problems(Side(ORDER), body) == []


@pytest.mark.parametrize(("body", "words"), INVALID.values(), ids=INVALID.keys())
def test_invalid(body, words):
    [problem] = message_problems(Side(ORDER), body)
    assert words in problem
    assert "secret" not in problem


def test_a_single_object_of_another_schema_cannot_be_told():
    with pytest.raises(Undecided, match="schema of its own"):
        message_problems(Side(ORDER), binary(b"\xc3\x01" + bytes(8)))

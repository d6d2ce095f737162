"""Kinds of change that other tools have misjudged, each named for the report of it."""

import pytest

from envclone.compat.check import check_compat
from tests.compat.schemas import INTEGER, STRING, record

POSITIVE, SMALL = {**INTEGER, "minimum": 1}, {**INTEGER, "maximum": 1}
CAT, DOG = record(["lives"], lives=INTEGER), record(["breed"], breed=STRING)

CASES = {
    "json-schema-diff#30: the sender's anyOf is longer": (
        {"anyOf": [POSITIVE, SMALL]},
        {"anyOf": [POSITIVE]},
        "incompatible",
    ),
    "json-schema-diff#30: the receiver's anyOf is longer": (
        {"anyOf": [POSITIVE]},
        {"anyOf": [POSITIVE, SMALL]},
        "compatible",
    ),
    "json-schema-diff#30: the receiver's allOf is longer": (
        {"allOf": [POSITIVE]},
        {"allOf": [POSITIVE, SMALL]},
        "incompatible",
    ),
    "oasdiff#314: a property under oneOf becomes optional": (
        {"oneOf": [record(lives=INTEGER), STRING]},
        {"oneOf": [CAT, STRING]},
        "incompatible",
    ),
    "oasdiff#610: the sender's oneOf gains a branch": ({"oneOf": [CAT, DOG]}, {"oneOf": [CAT]}, "incompatible"),
    "schema-registry#1458: the receiver adds an optional property": (
        record(id=STRING),
        record(id=STRING, note=STRING),
        "compatible",
    ),
    "schema-registry#1458: the sender adds one": (record(id=STRING, note=STRING), record(id=STRING), "compatible"),
}


@pytest.mark.parametrize(("left", "right", "verdict"), CASES.values(), ids=CASES.keys())
def test_verdict(left, right, verdict):
    assert check_compat(left, right).verdict == verdict

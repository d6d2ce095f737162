"""A real value against a JSON Schema, in words that do not repeat it."""

import pytest

from envclone.compat.json_schema.traffic import value_problems
from envclone.compat.limits import Undecided
from envclone.compat.side import Side

SECRET = "s3cret"
CASES = {
    "a valid value": ({"type": "string"}, SECRET, []),
    "a missing property": ({"required": ["id"]}, {}, ["$.id is missing, but the schema requires it"]),
    "indices make one sentence": (
        {"items": {"type": "integer"}},
        [SECRET, SECRET],
        ['$[*] is a string, but the schema says type: "integer"'],
    ),
    "the keys of a map are values": (
        {"additionalProperties": {"properties": {"n": {"enum": [1]}}}},
        {SECRET: {"n": SECRET}},
        ["$[*].n breaks the rule enum: [1]"],
    ),
    "a property named with digits": (
        {"properties": {"200": {"maxLength": 1}}},
        {"200": SECRET},
        ['$["200"] breaks the rule maxLength: 1'],
    ),
    "formats are asserted": ({"format": "uuid"}, SECRET, ['$ breaks the rule format: "uuid"']),
}


@pytest.mark.parametrize(("schema", "value", "problems"), CASES.values(), ids=CASES)
def test_problems(schema, value, problems):
    assert [each.partition(" (the schema at #/")[0] for each in value_problems(Side(schema), value)] == problems


@pytest.mark.parametrize(("schema", "value"), [({"$defs": {"a": False}}, 1), ({"maxLength": 1}, "\ud800")], ids=ascii)
def test_what_cannot_be_told_is_undecided(schema, value):
    with pytest.raises(Undecided):
        value_problems(Side(schema), value)

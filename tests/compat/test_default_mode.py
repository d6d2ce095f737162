"""What the default mode takes a sender to mean: no undeclared properties, and formats that hold."""

import pytest

from envclone.compat.check import check_compat
from envclone.compat.json_schema.text_rules import format_rule, pattern_rule
from envclone.compat.solver.string_formats import STRING_FORMATS
from tests.compat.schemas import INTEGER, NUMBER, STRING, array, draft, record

A, B, AB = record(a=STRING), record(b=STRING), record(a=STRING, b=STRING)
CLOSED = {"additionalProperties": False}
TWO = {"minProperties": 2}
CARD = record(["kind"], kind={"const": "card"}, last4=STRING)
CASH = record(["kind"], kind={"const": "cash"}, change=INTEGER)
IF_CARD = record(kind=STRING) | {"if": CARD, "then": record(cvc=STRING), "else": record(note=STRING)}

# Each of these is incompatible under strict.
ONLY_UNDECLARED_PROPERTIES_DIFFER = {
    "the receiver adds an optional property": (A, AB),
    "the receiver is closed": (A, A | CLOSED),
    "in a property": (record(x=A), record(x=AB)),
    "in an array": (array(A), array(AB)),
    "in a tuple": ({"type": "array", "prefixItems": [A]}, {"prefixItems": [AB]}),
    "in the values of a map": ({"type": "object", "additionalProperties": A}, {"additionalProperties": AB}),
    "under a pattern": ({"type": "object", "patternProperties": {"^x": A}}, {"additionalProperties": AB}),
    "through a reference": ({"$ref": "#/$defs/a", "$defs": {"a": A}}, AB),
    "through recursion": (record(next={"$ref": "#"}), record(next={"$ref": "#"}, b=STRING)),
    "allOf adds its parts up": ({"allOf": [A, B]}, AB | CLOSED),
    "a branch of oneOf keeps to its own": ({"oneOf": [CARD, CASH]}, {"oneOf": [CARD | CLOSED, CASH | CLOSED]}),
    "a branch of anyOf keeps to its own": ({"anyOf": [CARD, CASH]}, {"oneOf": [CARD | CLOSED, CASH | CLOSED]}),
    "an integer is not written 1.0 for draft 4": (record(n=INTEGER), draft(4, **record(n=INTEGER))),
    "nor is a listed one": ({"enum": [1, 2]}, draft(4, **INTEGER)),
    "a nullable object": ({"anyOf": [A, {"type": "null"}]}, {"properties": {"b": STRING}}),
    "then and else": (IF_CARD, {"not": {"required": ["cvc", "note"]}}),
}

STILL_INCOMPATIBLE = {
    "additionalProperties is true": (A | {"additionalProperties": True}, AB),
    "additionalProperties is a schema": (A | {"additionalProperties": INTEGER}, AB),
    "unevaluatedProperties is true": (A | {"unevaluatedProperties": True}, AB),
    "propertyNames describes a map": (A | {"propertyNames": {"maxLength": 1}}, AB),
    "a bare object": ({"type": "object"}, A),
    "a bare object inside": (record(x={"type": "object"}), record(x=A)),
    "a bare branch": ({"anyOf": [A, {"type": "object"}]}, AB),
    "required declares a property": (A | {"required": ["b"]}, AB),
    "dependentRequired declares a property": (A | {"dependentRequired": {"a": ["b"]}}, AB),
    "allOf does not close its parts one by one": ({"allOf": [A, B]}, {"maxProperties": 1}),
    "nor the parts of a property": ({"allOf": [record(x=A), record(x=B)]}, record(x={"maxProperties": 1})),
    "two branches of anyOf at once": ({"anyOf": [A, B]}, {"maxProperties": 1}),
    "not can ask for a property": (A | {"not": {"properties": {"b": STRING}}}, AB),
    "not can ask for any other property": (A | {"not": A | CLOSED}, A | CLOSED),
    "an if alone lists nothing": ({"type": "object", "if": A, "then": {"minProperties": 0}}, B),
    "a constant declares what it holds": (A | {"const": {"b": 1}}, AB),
    "more properties are needed than declared": (A | {"minProperties": 2}, A | CLOSED),
    "a forbidden property makes up no number": (record(x=record(a=STRING, c=False) | TWO), record(x=INTEGER)),
    "nor does a pattern for one name": (
        record(x={"type": "object", "patternProperties": {"^a$": {}}} | TWO),
        record(x=INTEGER),
    ),
    "a whole number may be written 1.0": ({**NUMBER, "multipleOf": 1}, draft(4, **INTEGER)),
    "and so may one that is listed so": ({"enum": [1.0]}, draft(4, **INTEGER)),
    "draft 7 ignores properties beside a reference": (
        draft(7, allOf=[{"$ref": "#/definitions/any", **A}], definitions={"any": {"type": "object"}}),
        B,
    ),
}

UUID, EMAIL = {**STRING, "format": "uuid"}, {**STRING, "format": "email"}
CUSTOM = {**STRING, "format": "iban"}

VERDICTS = {
    "the same format": (record(id=UUID, n=INTEGER), record(id=UUID, n=NUMBER), "compatible"),
    "only the sender has a format": (UUID, STRING, "compatible"),
    "a format bounds the length": (UUID, {"minLength": 36, "maxLength": 36}, "compatible"),
    "listed values have the format": ({"enum": ["a@example.com"]}, EMAIL, "compatible"),
    "only the receiver has a format": (STRING, UUID, "unknown"),
    "a format from a later draft": (STRING, draft(7, **UUID), "unknown"),
    "different formats": (EMAIL, UUID, "unknown"),
    "a custom format on the receiver": (STRING, CUSTOM, "unknown"),
    "a custom format on both": ({"anyOf": [CUSTOM, {"type": "null"}]}, {"format": "iban"}, "compatible"),
    "a narrower integer": ({**INTEGER, "format": "int64"}, {**INTEGER, "format": "int32"}, "unknown"),
    "a wider integer": ({**INTEGER, "format": "int32"}, {**INTEGER, "format": "int64"}, "compatible"),
    "a format hides no real break": (record(a=STRING, b=NUMBER), record(a=UUID, b=INTEGER), "incompatible"),
    "formats tell branches apart": ({"oneOf": [UUID, EMAIL]}, INTEGER, "incompatible"),
    "a sender that allows nothing": ({**INTEGER, "minimum": 2, "maximum": 1}, STRING, "unknown"),
    "a sender that requires what it forbids": (A | CLOSED | {"required": ["b"]}, STRING, "unknown"),
    "a receiver that holds only definitions": (A, draft(20, **{"$defs": {"a": B}}), "unknown"),
    "a misspelt keyword": (A, {"type": "object", "requried": ["b"]}, "unknown"),
    "properties without their keyword": (A, {"type": "object", "a": INTEGER}, "unknown"),
    "a keyword of someone's own": (A, {"type": "object", "javaType": "Order"}, "compatible"),
    "nullable is not JSON Schema": ({**STRING, "nullable": True}, STRING, "unknown"),
}


@pytest.mark.parametrize(
    ("left", "right"), ONLY_UNDECLARED_PROPERTIES_DIFFER.values(), ids=ONLY_UNDECLARED_PROPERTIES_DIFFER.keys()
)
def test_undeclared_properties_count_only_under_strict(left, right):
    assert check_compat(left, right).verdict == "compatible"
    assert check_compat(left, right, strict=True).verdict == "incompatible"


@pytest.mark.parametrize(("left", "right"), STILL_INCOMPATIBLE.values(), ids=STILL_INCOMPATIBLE.keys())
def test_what_the_sender_does_declare_counts(left, right):
    assert check_compat(left, right).verdict == "incompatible"


@pytest.mark.parametrize(("left", "right", "verdict"), VERDICTS.values(), ids=VERDICTS.keys())
def test_verdict(left, right, verdict):
    assert check_compat(left, right).verdict == verdict


def test_a_witness_has_the_senders_formats():
    witness = check_compat(record(["id"], id=UUID), {"required": ["total"]}).witness
    assert format_rule("uuid").test(witness["id"])


@pytest.mark.parametrize(("name", "known"), STRING_FORMATS.items(), ids=STRING_FORMATS.keys())
def test_each_example_has_its_format(name, known):
    assert format_rule(name).check(known.example)
    assert pattern_rule(known.outline).test(known.example)


def test_branches_that_overlap_are_not_taken_to_send_nothing():
    sender = record(x={"oneOf": [A, B]})
    assert check_compat(sender, record(x=STRING)).verdict == "unknown"
    assert check_compat(sender, record(x=AB)).verdict == "compatible"


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ({}, {"propertyNames": {"format": "sku", "maxLength": 1}}),
        ({"propertyNames": {"not": {"format": "sku"}}}, {"properties": {"a": INTEGER}}),
    ],
    ids=["the receiver's", "the sender's"],
)
def test_a_declared_name_is_not_taken_to_meet_an_unknown_format(left, right):
    closed = {"type": "object", "properties": {"a": STRING}, "additionalProperties": False}
    assert check_compat(closed | left, right).verdict == "unknown"

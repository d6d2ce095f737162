"""Set inclusion, keyword by keyword, and the witnesses that show where it fails."""

import json

import pytest

from envclone.compat.check import check_compat
from envclone.compat.result import Compatibility
from tests.compat.schemas import BOOLEAN, INTEGER, NUMBER, STRING, array, draft, record, text


def tree(value):
    return record(["value"], value=value, children=array({"$ref": "#"}))


def dynamic_tree(value):
    return {"$dynamicAnchor": "node", **record(value=value, next={"$dynamicRef": "#node"})}


INCLUDED = {
    "an integer is a number": (INTEGER, NUMBER),
    "bounds on integers are whole": ({**INTEGER, "exclusiveMinimum": 0}, {"minimum": 1}),
    "draft 4 has exclusive flags": (draft(4, **INTEGER, minimum=0, exclusiveMinimum=True), {"minimum": 1}),
    "multiples are decimal": ({**NUMBER, "multipleOf": 0.3}, {"multipleOf": 0.1}),
    "a union covers what no branch does": (INTEGER, {"anyOf": [{"maximum": 0}, {"minimum": 1}]}),
    "a type may become a union of types": ({"type": ["string", "null"]}, {"anyOf": [STRING, {"type": "null"}]}),
    "a narrower pattern": (text("^[a-f]{3}$"), text(r"^\w+$")),
    "a pattern bounds the length": (text("^[a-z]{1,255}$"), {"minLength": 1, "maxLength": 255}),
    "a pattern that lists an enum": (text("^(on|off)$"), {"enum": ["on", "off"]}),
    "an irregular pattern covers itself": (text("^(?!x)", maxLength=3), text("^(?!x)")),
    "a pattern for names covers a name": (
        record(id=STRING) | {"additionalProperties": False},
        {"patternProperties": {"^i": STRING}},
    ),
    "two booleans are all there are": (array(BOOLEAN, uniqueItems=True), {"maxItems": 2}),
    "tuples across drafts": (draft(7, type="array", items=[INTEGER], additionalItems=False), array(NUMBER)),
    "recursion": (tree(INTEGER), tree(NUMBER)),
    "dynamic recursion": (dynamic_tree(text("^ab")), dynamic_tree(text("^a"))),
    "draft 7 ignores what is beside a reference": (
        NUMBER,
        draft(7, allOf=[{"$ref": "#/definitions/n", **INTEGER}], definitions={"n": NUMBER}),
    ),
    "a value of the meta-schema": ({"const": STRING}, {"$ref": "http://json-schema.org/draft-07/schema#"}),
    "formats are annotations": (STRING, draft(7, format="email")),
    "nothing is in everything": (False, STRING),
}

WITNESSES = {
    "a fraction": (NUMBER, INTEGER, 0.5),
    "null": ({"type": ["string", "null"]}, STRING, None),
    "just past a bound": (INTEGER, {"maximum": 100}, 101),
    "true is not 1": ({"const": True}, {"const": 1}, True),
    "1.0 is no integer in draft 4": ({"const": 1}, draft(4, **INTEGER), 1.0),
    "the value that was dropped": ({"enum": ["new", "paid"]}, {"enum": ["new"]}, "paid"),
    "a pattern is not anchored": (text("b"), text("^b"), "a b"),
    "a dot is no line break": ({**STRING, "minLength": 1}, text("."), "\n"),
    "only what is required is sent": (record(["a"], a=STRING, b=STRING), {"required": ["b"]}, {"a": "a"}),
    "an open object may hold anything": (record(a=STRING), record(a=STRING, b=STRING), {"b": 0}),
    "a repeated item": (array(INTEGER), {"uniqueItems": True}, [0, 0]),
    "one match too many": (
        array(STRING, maxItems=2),
        {"contains": STRING, "minContains": 0, "maxContains": 1},
        ["a", "a"],
    ),
    "both branches of oneOf": (INTEGER, {"oneOf": [{"maximum": 5}, {"minimum": 5}]}, 5),
    "a condition": (INTEGER, {"if": {"minimum": 3}, "then": {"multipleOf": 3}}, 4),
    "an unevaluated property": (record(), {"unevaluatedProperties": STRING}, {"a": 0}),
    "the shallowest place in a tree": (tree(NUMBER), tree(INTEGER), {"value": 0.5}),
}

UNDECIDED = {
    "lookahead": (text("^(?=a)ab$"), text("^a"), "cannot tell which strings"),
    "another dialect": ({"$schema": "https://example.com/dialect"}, STRING, "not one of drafts"),
    "a loop of references": ({"not": {"$ref": "#"}}, STRING, "loop"),
    "half a character": ({"const": "\ud800"}, STRING, "surrogate"),
}

REASONS = {
    "a nested value": (
        record(lines=array(record(**{"unit price": NUMBER}))),
        record(lines=array(record(**{"unit price": INTEGER}))),
        '$.lines[0]["unit price"]: the sender may send 0.5, but the receiver says type: "integer"',
    ),
    "null is spelled out": (
        {"type": "null"},
        STRING,
        '$: the sender may send null, but the receiver says type: "string"',
    ),
    "a missing property": (
        record(a=STRING),
        {"required": ["a"]},
        "$.a: the sender may leave it out, but the receiver requires it",
    ),
    "an extra property": (
        record(["a"], a=STRING),
        record(b=STRING) | {"additionalProperties": False},
        "$.a: the sender may send it, but the receiver does not allow that property",
    ),
    "the branch that was meant": (
        record(["kind", "n"], kind={"const": "b"}, n=NUMBER),
        {"oneOf": [record(kind={"const": "a"}), record(kind={"const": "b"}, n=INTEGER)]},
        '$.n: the sender may send 0.5, but the receiver says type: "integer"',
    ),
}


@pytest.mark.parametrize(("left", "right"), INCLUDED.values(), ids=INCLUDED.keys())
def test_included(left, right):
    assert check_compat(left, right, strict=True) == Compatibility("compatible")


@pytest.mark.parametrize(("left", "right", "witness"), WITNESSES.values(), ids=WITNESSES.keys())
def test_witness(left, right, witness):
    result = check_compat(left, right, strict=True)
    assert (result.verdict, json.dumps(result.witness)) == ("incompatible", json.dumps(witness))


@pytest.mark.parametrize(("left", "right", "reason"), UNDECIDED.values(), ids=UNDECIDED.keys())
def test_undecided(left, right, reason):
    result = check_compat(left, right, strict=True)
    assert result.verdict == "unknown"
    assert reason in result.reasons[0]


@pytest.mark.parametrize(("left", "right", "reason"), REASONS.values(), ids=REASONS.keys())
def test_reason(left, right, reason):
    assert check_compat(left, right).reasons == (reason,)


def test_the_callers_documents_are_left_alone():
    left = {"$ref": "#/$defs/a b", "$defs": {"a b": INTEGER}}
    before = json.dumps(left)
    assert check_compat(left, NUMBER).verdict == "compatible"
    assert json.dumps(left) == before

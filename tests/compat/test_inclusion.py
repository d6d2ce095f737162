"""Set inclusion, keyword by keyword, and the witnesses that show where it fails."""

import json
from http import HTTPMethod, HTTPStatus

import pytest

from envclone.compat.check import check_compat
from envclone.compat.result import Compatibility
from tests.compat.schemas import BOOLEAN, INTEGER, NUMBER, STRING, array, draft, record, text


def tree(value):
    return record(["value"], value=value, children=array({"$ref": "#"}))


def dynamic_tree(value):
    return {"$dynamicAnchor": "node", **record(value=value, next={"$dynamicRef": "#node"})}


LIST = array({"$dynamicRef": "#item"}) | {"$id": "list", "$defs": {"any": {"$dynamicAnchor": "item"}}}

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
    "lookahead only narrows": (text("^(?=a)ab$"), text("^a")),
    "an irregular pattern for names covers itself": (
        {"patternProperties": {"^(?=x$)x": INTEGER}},
        {"patternProperties": {"^(?=x$)x": NUMBER}},
    ),
    "a dash beside a class is a dash": (text("^[a.-]$"), text(r"^[\w-.]$")),
    "braces that repeat nothing": ({"const": "${{a}}"}, text(r"^\${{.*}}$")),
    "a surrogate pair is one character": ({"const": "😀"}, text(r"^\ud83d\ude00$")),
    "listed items are distinct": ({"const": [1, True, [1], [True]]}, {"uniqueItems": True}),
    "arrays too long to build": (
        record("x", x=array(INTEGER, minItems=10**6)) | {"additionalProperties": False},
        record("x", x=array(NUMBER) | {"not": STRING}) | {"additionalProperties": False},
    ),
    "draft 6 has no content keywords": (STRING, draft(6, contentEncoding="base64", contentMediaType=3)),
    "an encoding that nothing checks": (STRING, draft(7, contentEncoding="7bit")),
    "the outermost dynamic anchor wins": (
        {
            "$id": "https://a.test/",
            "$ref": "list",
            "$defs": {"item": {"$dynamicAnchor": "item", **INTEGER}, "list": LIST},
        },
        array(NUMBER),
    ),
    "an unused reference may lead anywhere": (
        {**STRING, "$defs": {"far": {"$ref": "https://schemas.invalid/a"}, "gone": {"$ref": "#/gone"}}},
        {"not": INTEGER},
    ),
    "a slip in examples where no meta-schema looks": (
        {"$ref": "#/$x/a", "$x": {"a": {**STRING, "examples": 1}}},
        STRING,
    ),
    "a member of a Python enum is its value": ({"enum": [HTTPMethod.GET, HTTPStatus.OK]}, {"enum": ["GET", 200, []]}),
    "nothing is in everything": (False, STRING),
}

WITNESSES = {
    "a fraction": (NUMBER, INTEGER, 0.5),
    "null": ({"type": ["string", "null"]}, STRING, None),
    "just past a bound": (INTEGER, {"maximum": 100}, 101),
    "true is not 1": ({"const": True}, {"const": 1}, True),
    "nor is it inside a list": ({"enum": [[True]]}, {"enum": [[1]]}, [True]),
    "integers past a float's precision": ({"const": 2**53 + 1}, {"const": float(2**53)}, 2**53 + 1),
    "a string for a pattern with lookahead": (text(r"^(?!x)\d{3}$"), INTEGER, "000"),
    "recursive schemas that differ only far down": (
        {"type": "array", "items": array(array({"$ref": "#"}))},
        {"type": "array", "items": array(array({"$ref": "#"}, maxItems=0))},
        [[[[]]]],
    ),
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
    "lookahead": (text("^a"), text("^(?=a)"), "cannot tell which strings"),
    "a pattern that the validator gives up on": (
        {"const": "a" * 40 + "!"},
        {"not": text(r"^(a+)+\1$")},
        "takes too long",
    ),
    "a pattern that only other engines run": (STRING, text(r"[\ud800-\udbff]"), "cannot run"),
    "a number of 5,000 digits": ({"not": {"maximum": 10**5000}}, STRING, "4,000 digits"),
    "another dialect": ({"$schema": "https://example.com/dialect"}, STRING, "not one of drafts"),
    "a loop of references": ({"not": {"$ref": "#"}}, STRING, "loop"),
    "half a character": ({"not": {"const": "\ud800"}}, STRING, "surrogate"),
}

# Each with the reason's path, and then the words and the place of the sender and of the receiver.
REASONS = {
    "a nested value": (
        record(lines=array(record(**{"unit/price": NUMBER}))),
        record(lines=array(record(**{"unit/price": INTEGER}))),
        '$.lines[0]["unit/price"]',
        ("may send 0.5", "/properties/lines/items/properties/unit~1price"),
        ('says type: "integer"', "/properties/lines/items/properties/unit~1price/type"),
    ),
    "null is spelled out": ({"type": "null"}, STRING, "$", ("may send null", ""), ('says type: "string"', "/type")),
    "a missing property": (
        record(a=STRING),
        {"required": ["a"]},
        "$.a",
        ("may leave it out", "/properties/a"),
        ("requires it", "/required"),
    ),
    "an extra property": (
        record(["a"], a=STRING),
        record(b=STRING) | {"additionalProperties": False},
        "$.a",
        ("may send it", "/properties/a"),
        ("does not allow that property", "/additionalProperties"),
    ),
    "a forbidden property": (
        record(a=STRING),
        record(a=False),
        "$.a",
        ('may send "a"', "/properties/a"),
        ("allows nothing there", "/properties/a"),
    ),
    "the values of a map": (
        {"type": "object", "additionalProperties": NUMBER},
        {"additionalProperties": {"$ref": "#/$defs/a b"}, "$defs": {"a b": INTEGER}},
        "$.a",
        ("may send 0.5", "/additionalProperties"),
        ('says type: "integer"', "/$defs/a b/type"),
    ),
    "the branch that was meant": (
        record(["kind", "n"], kind={"const": "b"}, n=NUMBER),
        {"oneOf": [record(kind={"const": "a"}), record(kind={"const": "b"}, n=INTEGER)]},
        "$.n",
        ("may send 0.5", "/properties/n"),
        ('says type: "integer"', "/oneOf/1/properties/n/type"),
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


@pytest.mark.parametrize(("left", "right", "path", "sent", "refused"), REASONS.values(), ids=REASONS.keys())
def test_reason(left, right, path, sent, refused):
    assert check_compat(left, right).reasons == (
        f"{path}: the sender {sent[0]} (the left schema at #{sent[1]}), "
        f"but the receiver {refused[0]} (the right schema at #{refused[1]})",
    )


def test_breaks_that_no_one_message_needs_are_all_named():
    left = record(a=NUMBER, fine=STRING, lines=array(record(n=NUMBER, note=STRING)))
    right = record(["fine"], a=INTEGER, lines=array(record(n=INTEGER) | {"additionalProperties": False}))
    paths = {reason.partition(":")[0] for reason in check_compat(left, right).reasons}
    assert paths == {"$.a", "$.fine", "$.lines[0].n", "$.lines[0].note"}


def test_there_are_at_most_ten_reasons():
    left, right = (record(**dict.fromkeys("abcdefghijklm", kind)) for kind in (NUMBER, INTEGER))
    assert len(check_compat(left, right).reasons) == 10


def test_the_callers_documents_are_left_alone():
    left = {"$ref": "#/$defs/a b", "$defs": {"a b": INTEGER}}
    before = json.dumps(left)
    assert check_compat(left, NUMBER).verdict == "compatible"
    assert json.dumps(left) == before

"""Recursive and very large schemas end, with a verdict or with the limit that they passed."""

import pytest

from envclone.compat import limits
from envclone.compat.check import check_compat
from envclone.model.errors import InputError
from tests.compat.schemas import INTEGER, NUMBER, STRING, array, record, text


def chain(length, link, end):
    definitions = {f"d{n}": link({"$ref": f"#/$defs/d{n + 1}"}) for n in range(length)}
    return {"$ref": "#/$defs/d0", "$defs": definitions | {f"d{length}": end}}


def nested(depth, schema):
    for _ in range(depth):
        schema = array(schema)
    return schema


def mesh(size, **properties):
    def links(n):
        return {f"to{k}": {"$ref": f"#/$defs/d{(n * 7 + k * k + 1) % size}"} for k in range(3)}

    return {"$ref": "#/$defs/d0", "$defs": {f"d{n}": record(**links(n), **properties) for n in range(size)}}


def conditions(**properties):
    rules = [{"if": {"required": [f"when{n}"]}, "then": record(**{f"then{n}": STRING})} for n in range(30)]
    return record(id=STRING, **properties) | {"allOf": rules}


def linked(link):
    return record(next=link)


def union(size, last):
    kinds = [record(["kind"], kind={"const": n}, next={"$ref": "#"}) for n in range(size)]
    return {"anyOf": [*kinds, last]}


def choices(size):
    return {"allOf": [record(x={"anyOf": [record([f"a{n}"]), record([f"b{n}"])]}) for n in range(size)]}


def shared(levels):
    schema = STRING
    for _ in range(levels):
        schema = {"allOf": [schema, schema]}
    return schema


def cyclic():
    schema = record()
    schema["properties"]["again"] = schema
    return schema


WIDE = {f"p{n}": {**STRING, "maxLength": n} for n in range(500)}

DECIDED = {
    "many definitions that refer to each other": (mesh(40), mesh(40, extra=STRING), "compatible"),
    "a break at the end of a long chain": (chain(40, linked, NUMBER), chain(40, linked, INTEGER), "incompatible"),
    "the longest chain": (chain(1990, linked, INTEGER), chain(1990, linked, NUMBER), "compatible"),
    "many independent conditions": (conditions(), conditions(extra=STRING), "compatible"),
    "many properties": (record(WIDE, **WIDE), record(**WIDE, extra=STRING), "compatible"),
    "a long union, reworded": (union(700, STRING), union(700, STRING | {"title": "text"}), "compatible"),
    "alternatives that multiply": (choices(25), record(x=record(["z"])), "incompatible"),
    "a long enum": ({"enum": list(range(20_000))}, {"enum": list(range(1, 20_001))}, "incompatible"),
    "a long string": (STRING, {"maxLength": 65535}, "incompatible"),
}

GIVEN_UP = {
    "nesting": (nested(5000, STRING), "100 levels"),
    "references": (chain(2100, linked, STRING), "2,000 referenced schemas"),
    "references that double": (chain(40, lambda link: {"allOf": [link, link]}, STRING), "20,000 subschemas"),
    "a witness that doubles": (chain(24, lambda link: record("ab", a=link, b=link), STRING), "its size or depth"),
    "a validation that doubles": (
        chain(40, lambda link: {"allOf": [record("a", a=link), record(a=link)]}, STRING),
        "500,000 steps",
    ),
    "a parsed alias bomb": (shared(60), "200,000 values"),
    "a parsed document that holds itself": (cyclic(), "100 levels"),
    "one long string, many times": ({"anyOf": [{"const": "a" * 10**6}] * 3000}, "32,000,000 characters"),
    "a vast string": ({**STRING, "minLength": 10**9}, "100,000 characters"),
    "a vast array": (array(STRING, minItems=10**9), "10,000 items"),
    "a vast object": ({"type": "object", "minProperties": 10**9}, "10,000 properties"),
}


@pytest.mark.parametrize(("left", "right", "verdict"), DECIDED.values(), ids=DECIDED.keys())
def test_large_schemas_are_decided(left, right, verdict):
    assert check_compat(left, right).verdict == verdict


@pytest.mark.parametrize(("left", "limit"), GIVEN_UP.values(), ids=GIVEN_UP.keys())
def test_past_a_limit_the_answer_is_unknown(left, limit):
    result = check_compat(left, INTEGER)
    assert result.verdict == "unknown"
    assert limit in result.reasons[0]


def test_a_yaml_alias_bomb_is_refused(tmp_path):
    levels = (f"  d{n + 1}: &d{n + 1} {{allOf: [*d{n}, *d{n}]}}\n" for n in range(60))
    (bomb := tmp_path / "bomb.yaml").write_text("$defs:\n  d0: &d0 {type: string}\n" + "".join(levels))
    with pytest.raises(InputError, match="aliases counted"):
        check_compat(bomb, STRING)


@pytest.mark.parametrize(
    ("limit", "value", "unit"), [("MOST_STEPS", 50_000, "steps"), ("MOST_SECONDS", 0.1, "seconds")]
)
def test_an_exponential_pattern_is_cut_short(limit, value, unit, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    result = check_compat(text("^[ab]*a[ab]{30}$"), text("^[ab]*a[ab]{29}[ab]$"))
    assert result.verdict == "unknown"
    assert unit in result.reasons[0]

"""The quick proof says yes only where the full comparison does."""

import copy
from collections import Counter
from random import Random

import pytest

from envclone.compat.json_schema import decision
from envclone.compat.plain.inclusion import plainly_fits
from envclone.compat.plain.reading import read_shape
from envclone.compat.side import Side
from envclone.model.errors import InputError

PAIRS = 1500
SLIPS = [None, True, -1, 1.5, "", "a", "(", [], ["a", "a"], [1], {}, {"a": 1}, "#/$defs/none", "integer"]
KEYWORDS = ["type", "enum", "const", "required", "properties", "items", "minLength", "minimum", "pattern", "format"]
KEYWORDS += ["additionalProperties", "anyOf", "$ref", "title", "examples", "$id", "$defs", "nullable", "requird"]


def schema(rng, depth=2, may_refer=True):
    def some(**options):
        return {key: rng.choice(values) for key, values in options.items() if rng.random() < 0.3}

    def part():
        return schema(rng, depth - 1, may_refer)

    kind = rng.choice(["number", "string", "enum", "other", *["object", "object", "array", "union"] * bool(depth)])
    if kind == "number":
        bounds = some(minimum=[-1, 0, 1], maximum=[1, 5], format=["int32", "int64"])
        return {"type": rng.choice(["number", "integer", ["integer", "null"]]), **bounds}
    if kind == "string":
        return {"type": "string", **some(minLength=[0, 1], maxLength=[1, 3], pattern=["^a", "b"], format=["date", "x"])}
    if kind == "enum":
        return {"enum": rng.sample([None, True, 0, 1, 7, "", "a", "abcd"], rng.randint(1, 3))}
    if kind == "array":
        return {
            "type": "array",
            **some(minItems=[1], maxItems=[1, 2]),
            **({"items": part()} if rng.random() < 0.8 else {}),
        }
    if kind == "union":
        return {rng.choice(["anyOf", "oneOf"]): [part(), rng.choice([{"type": "null"}, part()])]}
    if kind == "object":
        properties = {name: part() for name in rng.sample("abc", rng.randint(0, 2))}
        others = some(required=[["a"], ["b"], ["a", "b"]], additionalProperties=[True, False, part()])
        return {"type": "object", "properties": properties, **others}
    return rng.choice([{}, {"type": "boolean"}, {"const": 1}, *[{"$ref": "#/$defs/d"}] * 2 * may_refer])


def parts(value):
    if isinstance(value, dict):
        yield value
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from parts(member)


def pair(rng):
    left = {**schema(rng), "$defs": {"d": schema(rng, 1, may_refer=False)}}
    right = copy.deepcopy(left)
    for _ in range(rng.randint(1, 2)):
        part = rng.choice(list(parts(right)))
        if part and rng.random() < 0.6:
            part.pop(rng.choice(sorted(set(part) - {"$defs", "d"}) or [""]), None)
        elif "type" in part:
            other = next(filter(lambda each: each.get("type") == part["type"], (schema(rng, 1) for _ in range(30))), {})
            part.update(other)
    return (left, right) if rng.random() < 0.6 else (right, left)


@pytest.mark.parametrize("strict", [True, False], ids=["strict", "default"])
def test_a_quick_proof_is_confirmed_by_the_full_one(strict):
    counts = Counter()
    for seed in range(PAIRS):
        left, right = pair(Random(seed + PAIRS * strict))
        fits = plainly_fits(Side(left), Side(right), strict)
        counts[fits, left == right] += 1
        if fits and left != right:
            assert decision.compare(Side(left), Side(right), strict).verdict == "compatible", (left, right)
    assert min(counts[True, False], counts[False, False]) > PAIRS / 10


def test_a_schema_with_a_mistake_is_not_plain():
    refused = 0
    for seed in range(PAIRS):
        rng = Random(seed)
        document, _ = pair(rng)
        rng.choice(list(parts(document)))[rng.choice(KEYWORDS)] = copy.deepcopy(rng.choice(SLIPS))
        try:
            decision.validate(Side(document))
        except InputError:
            refused += 1
            assert read_shape(Side(document)) is None, document
    assert refused > PAIRS / 3


def test_shared_definitions_do_not_multiply():
    def doubling():
        levels = {
            f"d{n}": {"type": "object", "properties": {name: {"$ref": f"#/$defs/d{n - 1}"} for name in "ab"}}
            for n in range(1, 80)
        }
        return Side({"$defs": {"d0": {"type": "null"}, **levels}, "$ref": "#/$defs/d79"})

    assert plainly_fits(doubling(), doubling(), strict=True)

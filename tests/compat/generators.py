"""Seeded schemas and values over a small vocabulary, so that they often meet."""

import copy
import json

DRAFTS = {
    4: "http://json-schema.org/draft-04/schema#",
    6: "http://json-schema.org/draft-06/schema#",
    7: "http://json-schema.org/draft-07/schema#",
    19: "https://json-schema.org/draft/2019-09/schema",
    20: "https://json-schema.org/draft/2020-12/schema",
}
NAMES = ["a", "b", "ab"]
SCALARS = [None, True, False, -1, 0, 1, 1.0, 1.5, 2, 3, 6, "", "a", "b", "ab", "ba", "aab", "\n", "1"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]
PATTERNS = ["^a", "b$", "^a*$", "a|b", "^.+$", "^[ab]{2}$", r"\d", "^$"]


def random_value(rng, depth=2):
    roll = rng.random()
    if depth and roll < 0.45:
        return {name: random_value(rng, depth - 1) for name in rng.sample([*NAMES, "z"], rng.randint(0, 3))}
    if depth and roll < 0.65:
        return [random_value(rng, depth - 1) for _ in range(rng.randint(0, 3))]
    return rng.choice(SCALARS)


def random_schema(rng, draft, depth, may_refer=False):
    """`may_refer` is true below a property or an item, where a reference to the root cannot loop."""
    if may_refer and rng.random() < 0.08:
        return {"$ref": "#"}

    def same():
        return random_schema(rng, draft, depth - 1, may_refer)

    def part():
        return random_schema(rng, draft, depth - 1, True)

    def part_or_flag():
        return rng.choice([False, False, True]) if rng.random() < 0.6 else part()

    def properties():
        return {"properties": {name: part() for name in rng.sample(NAMES, rng.randint(1, 2))}}

    size = rng.randint(0, 3)
    flat = [
        lambda: {"type": rng.choice(TYPES)},
        lambda: {"type": rng.choice(TYPES)},
        lambda: {"type": rng.sample(TYPES, 2)},
        lambda: {"enum": [rng.choice(SCALARS[:5]), rng.choice(SCALARS[5:]), [random_value(rng, 1)]][: size or 1]},
        lambda: {rng.choice(["minimum", "maximum"]): rng.choice([0, 1, 1.5, 3])},
        lambda: {"multipleOf": rng.choice([0.5, 1, 2, 3])},
        lambda: {rng.choice(["min", "max"]) + rng.choice(["Length", "Items", "Properties"]): size},
        lambda: {"pattern": rng.choice(PATTERNS)},
        lambda: {"required": rng.sample(NAMES, rng.randint(1, 2))},
        lambda: {"uniqueItems": True},
    ]
    nested = [
        properties,
        lambda: {"type": "object", **properties()},
        lambda: {"type": "object", **properties()},
        lambda: {"additionalProperties": part_or_flag()},
        lambda: {"patternProperties": {rng.choice(PATTERNS): part()}},
        lambda: {"items": part()},
        lambda: {"prefixItems": [part()]} if draft == 20 else {"items": [part()], "additionalItems": part_or_flag()},
        lambda: {rng.choice(["allOf", "anyOf", "oneOf"]): [same(), same()]},
        lambda: {rng.choice(["allOf", "anyOf", "oneOf"]): [properties(), properties()]},
        lambda: {"not": same()},
        lambda: {"dependentSchemas" if draft > 7 else "dependencies": {rng.choice(NAMES): same()}},
        lambda: {"if": same(), "then": same(), "else": same()},
        lambda: {"contains": part(), **({rng.choice(["minContains", "maxContains"]): size} if size else {})},
        lambda: {"propertyNames": {"pattern": rng.choice(PATTERNS)}},
        lambda: {rng.choice(["unevaluatedProperties", "unevaluatedItems"]): part_or_flag()},
    ]
    schema = {}
    for _ in range(rng.randint(1, 2)):
        schema |= rng.choice(nested if depth > 0 and rng.random() < 0.75 else flat)()
    return schema


def random_pair(rng):
    """Mostly two versions of one schema, since unrelated schemas are rarely compatible."""
    draft = rng.choice(list(DRAFTS))
    left = random_schema(rng, draft, depth=2)
    right = copy.deepcopy(left) if rng.random() < 0.8 else random_schema(rng, draft, depth=2)
    edited = rng.choice([left, right])
    while (parts := list(edited.get("properties", {}).values())) and rng.random() < 0.4:
        edited = rng.choice(parts)
    if edited and rng.random() < 0.4:
        del edited[rng.choice(list(edited))]
    else:
        edited |= random_schema(rng, draft, depth=1)
    header = {"$schema": DRAFTS[draft], **({"$id": "urn:example:one-name"} if rng.random() < 0.2 else {})}
    return json.loads(json.dumps([header | left, header | right]))

"""Seeded schemas, their next versions, and data."""

from copy import deepcopy
from itertools import count

from tests.compat.avro.schemas import array, enum, fixed, record

VALUES = {
    "null": None, "boolean": True, "int": -5, "long": 2**40, "float": 1.5, "double": 0.1, "string": "é", "bytes": b"b",
}  # fmt: skip
JUNK = (None, True, -1, 1.5, "", "record", "array", "x.y", [], {}, [[]], {"type": {}}, ["a", 1], {"$ref": "#"})


def schema(rng, names=None, depth=3, *, may_be_union=True):
    names = names or count(rng.randrange(10**6) * 100)
    kind = rng.choice(["plain"] * 3 + ["enum", "fixed"] + ["record", "record", "array", "map", "union"] * min(depth, 2))
    name = f"N{next(names)}"
    if kind == "record":
        return record(name, **{key: schema(rng, names, depth - 1) for key in rng.sample("abcd", rng.randint(1, 3))})
    if kind in ("array", "map"):
        part = schema(rng, names, depth - 1)
        return array(part) if kind == "array" else {"type": "map", "values": part}
    if kind == "union" and may_be_union:
        parts = [schema(rng, names, depth - 1, may_be_union=False) for _ in range(3)]
        return list({tag(part): part for part in parts}.values())
    if kind == "enum":
        return enum(*rng.sample("ABC", rng.randint(1, 3)), name=name)
    return fixed(rng.randint(1, 2), name) if kind == "fixed" else rng.choice(list(VALUES))


def tag(part):
    return part if isinstance(part, str) else part.get("name", part["type"])


def evolved(rng, old):
    if isinstance(old, list):
        parts = [evolved(rng, part) for part in old if rng.random() < 0.9] or ["null"]
        return list({tag(part): part for part in parts if not isinstance(part, list)}.values()) or ["null"]
    if isinstance(old, str):
        return rng.choice([old] * 6 + [rng.choice(list(VALUES)), list(dict.fromkeys(["null", old]))])
    new, change = dict(old), rng.random()
    for key in {"items", "values"} & old.keys():
        new[key] = evolved(rng, old[key])
    if "fields" in old:
        new["fields"] = [{**field, "type": evolved(rng, field["type"])} for field in old["fields"]]
        if change < 0.4:
            renamed = {**new["fields"].pop(), "name": "z"}
            added = {"name": "z", "type": "int"}
            aliased = renamed | {"aliases": [old["fields"][-1]["name"]]}
            new["fields"].append(rng.choice([added, added | {"default": 0}, aliased]))
    elif "symbols" in old and change < 0.4:
        new["symbols"] = rng.sample("ABC", 2)
        new |= rng.choice([{}, {"default": new["symbols"][0]}])
    elif "size" in old and change < 0.2:
        new["size"] += 1
    if "name" in old and change > 0.9:
        new |= {"name": f"{old['name']}x", "aliases": rng.choice([[], [old["name"]]])}
    return new


def datum(rng, of):
    if isinstance(of, list):
        return datum(rng, rng.choice(of))
    if isinstance(of, str):
        return VALUES[of]
    if "fields" in of:
        return {field["name"]: datum(rng, field["type"]) for field in of["fields"]}
    if "symbols" in of:
        return rng.choice(of["symbols"])
    if "size" in of:
        return bytes(of["size"])
    return [datum(rng, of["items"])] if "items" in of else {"k": datum(rng, of["values"])}


def damaged(rng, document):
    """A copy with one value removed, or replaced by junk."""
    holders = [[deepcopy(document)]]
    for holder in holders:
        values = holder.values() if isinstance(holder, dict) else holder
        holders += [value for value in values if isinstance(value, dict | list) and value]
    holder = rng.choice(holders)
    key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    if holder is not holders[0] and rng.random() < 0.2:
        del holder[key]
    else:
        holder[key] = deepcopy(rng.choice(JUNK))
    return holders[0][0]

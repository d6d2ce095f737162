"""The kinds of fault, and their settings."""

import json
from collections.abc import Iterator
from typing import Any

from envclone.faults.catalogue import KINDS
from envclone.graph.colours import kind_colour
from envclone.load.json_schemas import json_schema
from envclone.report.faults import kind_json, setting_words, target_words
from scripts.reference.shapes import Schema, Shape, described_apart
from scripts.reference.writing import Fact, code, plain, table


def page() -> Iterator[str]:
    shape, schemas, schedule = _schemas()
    yield from ("# Kinds of fault", "")
    yield "[Faults](../faults.md) and [service faults](../service-faults.md) say how each behaves."
    yield from ("A setting in brackets is optional, and shown with any default. A target can change the colour.", "")
    rows = [
        (
            code(k["name"]),
            target_words(k),
            k["colour"],
            plain(k["description"]),
            code(*map(setting_words, k["settings"])),
        )
        for k in _kinds()
    ]
    yield from table(("kind", "target", "colour", "effect", "settings"), rows)
    every, of_edges = _common(schemas)
    yield from ("## Keys of every fault", "", *shape.table(every))
    yield from ("## Keys of every fault on an edge", "", *shape.table(of_edges))
    yield from ("## Keys of a schedule", "", "See [schedules](../schedules.md).", "", *shape.table(schedule))


def facts() -> Iterator[Fact]:
    shape, schemas, schedule = _schemas()
    every, of_edges = _common(schemas)
    yield from shape.facts("every fault", every)
    yield from shape.facts("every edge fault", of_edges)
    yield from shape.facts("schedule", schedule)
    for kind in _kinds():
        name = kind["name"]
        yield from ((name, f"on {target_words(kind)}"), (name, kind["colour"]))
        yield from shape.facts(name, _only(schemas[name], [each["name"] for each in kind["settings"]]))
        defaults = (each for each in kind["settings"] if each["default"] is not None)
        yield from ((f"{name} {each['name']}", f"default {json.dumps(each['default'])}") for each in defaults)


def _kinds() -> list[dict[str, Any]]:
    return [kind_json(name, kind, kind_colour(kind), "envclone") for name, kind in KINDS.items()]


def _schemas() -> tuple[Shape, dict[str, Schema], Schema]:
    """Of experiments, of each kind of fault, and of a schedule."""
    whole = json_schema("experiment")
    parts = whole["$defs"].values()
    kinds = {part["properties"]["kind"]["enum"][0]: part for part in parts if described_apart(part) == "fault"}
    return Shape(whole), kinds, next(part for part in parts if described_apart(part) == "schedule")


def _common(schemas: dict[str, Schema]) -> tuple[Schema, Schema]:
    """The keys that all kinds have, and those that all on an edge have besides."""
    sample = schemas["reset"]
    every = [key for key in sample["properties"] if all(key in each["properties"] for each in schemas.values())]
    of_edges = [key for key in sample["properties"] if key not in every]
    return _only(sample, [key for key in every if key != "kind"]), _only(sample, of_edges)


def _only(schema: Schema, keys: list[str]) -> Schema:
    return schema | {"properties": {key: schema["properties"][key] for key in keys}}

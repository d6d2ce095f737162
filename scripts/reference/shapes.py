"""A JSON Schema as a flat list of keys. The names of its definitions are no part of the surface."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from scripts.reference.writing import Fact, code, plain, requirement, table

Schema = dict[str, Any]
BY_SAMPLE = {"duration": "2s", "N items": "2 items", "rate": "2/s", "JSONPath": "$.a", "URL": "https://a"}
"""A pattern that takes one of these, and no plain word, is named for it."""


@dataclass(frozen=True)
class Key:
    path: str
    forms: tuple[str, ...]
    is_required: bool
    meaning: str


class Shape:
    def __init__(self, whole: Schema) -> None:
        self._whole = whole

    def flat(self, part: Schema | None = None, above: str = "", within: tuple[int, ...] = ()) -> Iterator[Key]:
        part = self._whole if part is None else part
        for name, schema in part.get("properties", {}).items():
            default = f" Default: `{schema['default']}`." if "default" in schema else ""
            meaning = plain(schema.get("description")) + default
            yield Key(above + name, self.forms(schema), name in part.get("required", ()), meaning)
            # Where one mapping may stand for a list of them, only the list is shown.
            mappings = {
                id(inner): (suffix, inner) for suffix, inner in sorted(self._mappings(schema), key=itemgetter(0))
            }
            for suffix, inner in mappings.values():
                if id(inner) not in within:
                    # Of several forms, none's keys are needed in all.
                    form = inner if len(mappings) == 1 else inner | {"required": ()}
                    yield from self.flat(form, f"{above}{name}{suffix}.", (*within, id(inner)))

    def forms(self, schema: Schema) -> tuple[str, ...]:
        forms = dict.fromkeys(form for choice in self._choices(schema) for form in self._forms_of(choice))
        return tuple(form for form in forms if not (form == "`0`" and "duration" in forms))

    def table(self, part: Schema | None = None) -> Iterator[str]:
        rows = [
            (code(key.path), ", ".join(key.forms), "Required. " * key.is_required + key.meaning)
            for key in self.flat(part)
        ]
        yield from table(("key", "takes", "meaning"), dict.fromkeys(rows))

    def facts(self, subject: str, part: Schema | None = None) -> Iterator[Fact]:
        keys = list(self.flat(part))
        for parent in dict.fromkeys(["", *(key.path.rpartition(".")[0] for key in keys)]):
            children = (key.path.rpartition(".") for key in keys if key.is_required)
            required = {name for above, _, name in children if above == parent}
            yield requirement(f"{subject} {parent}".strip(), required)
        yield from ((f"{subject} {key.path}", form.replace("`", '"')) for key in keys for form in key.forms)

    def _choices(self, schema: Schema) -> Iterator[Schema]:
        if "$ref" in schema:
            yield from self._choices(self._whole["$defs"][schema["$ref"].rpartition("/")[2]])
        elif choices := schema.get("anyOf") or schema.get("oneOf"):
            yield from (each for choice in choices for each in self._choices(choice))
        else:
            yield schema

    def _mappings(self, schema: Schema, suffix: str = "") -> Iterator[tuple[str, Schema]]:
        for choice in self._choices(schema):
            if "properties" in choice and not described_apart(choice):
                yield suffix, choice
            if isinstance(choice.get("items"), dict):
                yield from self._mappings(choice["items"], f"{suffix}[]")
            if values := _values_of(choice):
                yield from self._mappings(values, f"{suffix}.NAME")

    def _forms_of(self, schema: Schema) -> Iterator[str]:
        kinds = schema.get("type", "any")
        kinds = [kinds] if isinstance(kinds, str) else kinds
        if name := described_apart(schema):
            yield name
        elif "enum" in schema or "const" in schema:
            values = schema["enum"] if "enum" in schema else [schema["const"]]
            yield from (code(str(value).lower() if isinstance(value, bool) else value) for value in values)
        elif kinds == ["array"]:
            yield from (f"list of {form}" for form in self.forms(schema.get("items") or {}))
        elif values := _values_of(schema):
            yield from (f"mapping to {form}" for form in self.forms(values))
        elif "pattern" in schema:
            yield _pattern_name(schema["pattern"])
        elif kinds == ["string", "number", "boolean"]:
            yield "text"  # YAML reads some plain words as numbers or booleans.
        else:
            names = {"string": "text", "object": "mapping", "array": "list"}
            yield from (names.get(kind, kind) + _range(schema, kind) for kind in kinds if kind != "null")


def described_apart(schema: Schema) -> str | None:
    """Faults and schedules have a page of their own."""
    keys = schema.get("properties", {})
    is_fault = "target" in keys and "enum" in keys.get("kind", {}) and "after" in keys
    return "fault" if is_fault else "schedule" if "ramp" in keys else None


def _values_of(schema: Schema) -> Schema | None:
    values = next(iter(schema.get("patternProperties", {}).values()), schema.get("additionalProperties"))
    return values if isinstance(values, dict) else None


def _pattern_name(pattern: str) -> str:
    names = (name for name, sample in BY_SAMPLE.items() if re.search(pattern, sample))
    return "text" if re.search(pattern, "word") or re.search(pattern, "a/b") else next(names, "text")


def _range(schema: Schema, kind: str) -> str:
    is_bounded = kind in ("integer", "number") and "minimum" in schema
    return f" {schema['minimum']}..{schema.get('maximum', '')}" if is_bounded else ""

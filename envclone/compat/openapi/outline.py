"""What can be seen of an extract at a glance, which is enough to know how its values travel."""

from collections.abc import Iterator, Sequence
from typing import Any

from envclone.compat.extract import Extract

SCALARS = frozenset(("string", "number", "boolean"))
KIND_BY_CLASS = {str: "string", int: "number", float: "number", bool: "boolean", list: "array", dict: "object"}
NULL = {"type": "null"}
MOST_UNWRAPPED = 100


def kinds(schema: Extract) -> frozenset[str]:
    """The JSON types that it has in mind, without null. One that names none is taken for a scalar."""
    found: set[str] = set()
    for part in in_place(schema):
        stated = part.get("type", [])
        found.update([stated] if isinstance(stated, str) else stated)
        if not stated:
            found.update(KIND_BY_CLASS.get(type(value), "null") for value in _listed(part))
            found.update(kind for key, kind in (("items", "array"), ("properties", "object")) if key in part)
    return frozenset("number" if kind == "integer" else kind for kind in found if kind != "null") or SCALARS


def literals(schema: Extract) -> list[Any]:
    """The scalars that it lists anywhere for the value itself."""
    return [value for part in in_place(schema) for value in _listed(part) if isinstance(value, str | int | float)]


def core(schema: Extract) -> dict[str, Any]:
    """The schema behind references and the choice of null, which text cannot spell."""
    part = schema.schema
    for _ in range(MOST_UNWRAPPED):
        if not isinstance(part, dict):
            return {} if part else {"not": {}}
        if len(part) != 1:
            break
        ((keyword, value),) = part.items()
        if keyword == "$ref":
            part = schema.target(value)
        elif keyword in ("allOf", "anyOf", "oneOf") and len(rest := [each for each in value if each != NULL]) == 1:
            part = rest[0]
        else:
            break
    return part if isinstance(part, dict) else {"allOf": [part]}


def is_record(schema: dict[str, Any]) -> bool:
    """Whether it is an object that says no more than what each of its properties is, and that there may be no other."""
    known = schema.keys() <= {"type", "properties", "required", "additionalProperties"}
    return known and "properties" in schema and schema.get("additionalProperties", False) is False


def allows_null(schema: Extract) -> bool:
    """Whether it says so itself."""
    return any("null" in part.get("type", ()) for part in in_place(schema))


def _listed(part: dict[str, Any]) -> list[Any]:
    return [part["const"]] if "const" in part else list(part.get("enum", ()))


def in_place(schema: Extract, starts: Sequence[Any] = ()) -> Iterator[dict[str, Any]]:
    """The subschemas for the same value as the whole, or as those parts of it that are `starts`."""
    seen = set()
    for part in (parts := [*starts] or [schema.schema]):
        if isinstance(part, dict) and id(part) not in seen:
            seen.add(id(part))
            yield part
            parts += [schema.target(part["$ref"])] if "$ref" in part else []
            parts += [each for keyword in ("allOf", "anyOf", "oneOf") for each in part.get(keyword, ())]

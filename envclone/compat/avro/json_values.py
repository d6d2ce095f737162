"""Holding JSON against a type: a field's default, or a message, which may be a secret and is never repeated."""

from collections.abc import Iterator
from typing import Any

from envclone.compat.avro.model import Type
from envclone.compat.json_path import json_path
from envclone.compat.limits import Budget

BITS = {"int": 32, "long": 64}
NOT_FINITE = ("NaN", "Infinity", "-Infinity")


def json_problems(type: Type, value: Any, budget: Budget, path: str = "$") -> Iterator[str]:
    """A union's value may be bare, or under its branch's name. A field with a default may be left out."""
    budget.spend()
    if type.kind == "union":
        yield from _union_problems(type, value, budget, path)
    elif not _has_shape(type, value):
        yield f"{path} does not fit {type} ({type.written.place()})"
    elif type.kind == "record":
        for name, field in type.fields.items():
            if name in value:
                yield from json_problems(field.type, value[name], budget, _below(path, name))
            elif not field.has_default:
                yield f"{_below(path, name)} is missing, and has no default ({field.written.place()})"
    elif type.parts:
        for item in value.values() if type.kind == "map" else value:
            yield from json_problems(type.parts[0], item, budget, f"{path}[*]")


def fits(type: Type, value: Any, budget: Budget) -> bool:
    return next(json_problems(type, value, budget), None) is None


def _below(path: str, name: str) -> str:
    return path + json_path([name]).removeprefix("$")


def _union_problems(union: Type, value: Any, budget: Budget, path: str) -> Iterator[str]:
    tried = []
    if isinstance(value, dict) and len(value) == 1:
        [(tag, inner)] = value.items()
        tried = [(part, inner) for part in union.parts if tag in (part.tag, part.short_name or part.tag)]
    is_tagged = bool(tried)
    tried += [(part, value) for part in union.parts if _has_shape(part, value)]
    firsts = []
    for part, held in tried:
        if (first := next(json_problems(part, held, budget, path), None)) is None:
            return
        firsts.append(first)
    if is_tagged or len(firsts) == 1:
        yield firsts[0]
    else:
        yield f"{path} fits none of {union} ({union.written.place()})"


def _has_shape(type: Type, value: Any) -> bool:
    kind = type.kind
    if kind in ("null", "boolean") or isinstance(value, bool | None):
        return kind == ("null" if value is None else "boolean") and isinstance(value, bool | None)
    if kind in BITS:
        is_whole = isinstance(value, int) or (isinstance(value, float) and value.is_integer())
        return is_whole and bool(-(2 ** (BITS[kind] - 1)) <= value < 2 ** (BITS[kind] - 1))
    if kind in ("float", "double"):
        return isinstance(value, int | float) or value in NOT_FINITE
    if kind in ("bytes", "fixed"):
        return (
            isinstance(value, str) and max(value, default="") <= "\xff" and (kind == "bytes" or len(value) == type.size)
        )
    if kind == "enum":
        return value in type.symbols
    return isinstance(value, {"string": str, "array": list}.get(kind, dict))

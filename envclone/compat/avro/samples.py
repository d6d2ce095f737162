"""The smallest data that a writer can write."""

from dataclasses import dataclass
from typing import Any

from envclone.compat.avro.model import Type
from envclone.compat.limits import MOST_WITNESS_CHARACTERS, Undecided

# No narrower type holds these, so a bare value shows which branch of a union it is.
PRIMITIVE_SAMPLES = {
    "null": None, "boolean": True, "int": 1, "long": 2**31, "float": 0.5, "double": 0.1, "bytes": b"a", "string": "a",
}  # fmt: skip
UUID = "00000000-0000-4000-8000-000000000000"


@dataclass(frozen=True)
class Branch:
    """The value of a union, with the branch that it is written as."""

    index: int
    value: Any


class Samples:
    def __init__(self, root: Type) -> None:
        self._ranks = _ranks(root)

    def exists(self, type: Type) -> bool:
        """An empty union has no value, nor has a record that must hold itself."""
        return type in self._ranks

    def of(self, type: Type) -> Any:
        left = MOST_WITNESS_CHARACTERS

        def build(type: Type) -> Any:
            nonlocal left
            if (left := left - 1 - type.size) < 0:
                raise Undecided(f"a witness would pass the limit of {MOST_WITNESS_CHARACTERS:,} values and bytes")
            if type.kind == "record":
                return {name: build(field.type) for name, field in type.fields.items()}
            if type.kind == "union":
                simplest = min(
                    filter(self.exists, type.parts), key=lambda part: (part.kind != "null", self._ranks[part])
                )
                return Branch(type.parts.index(simplest), build(simplest))
            return leaf_sample(type)

        return build(type)


def untagged(datum: Any, *, as_json: bool) -> Any:
    """Without its `Branch`es. In JSON, bytes are a string with one character for each, as in Avro's defaults."""
    if isinstance(datum, Branch):
        return untagged(datum.value, as_json=as_json)
    if isinstance(datum, dict):
        return {key: untagged(value, as_json=as_json) for key, value in datum.items()}
    if isinstance(datum, list):
        return [untagged(item, as_json=as_json) for item in datum]
    return datum.decode("latin-1") if as_json and isinstance(datum, bytes) else datum


def leaf_sample(type: Type) -> Any:
    if type.kind in ("array", "map"):
        return [] if type.kind == "array" else {}
    if type.kind in ("enum", "fixed"):
        return type.symbols[0] if type.kind == "enum" else bytes(type.size)
    if type.logical and type.logical.known:
        return {"uuid": UUID, "decimal": b"\x01", "big-decimal": b"\x02\x01\x00"}.get(type.logical.name, 1000)
    return PRIMITIVE_SAMPLES[type.kind]


def _ranks(root: Type) -> dict[Type, int]:
    """The types that have a value, numbered so that each can be built from earlier ones."""
    holders: dict[Type, list[Type]] = {root: []}
    found, lacking = [root], {}
    for type in found:
        parts = list(dict.fromkeys((*type.parts, *(field.type for field in type.fields.values()))))
        needs_one = type.kind == "union" or (type.kind == "enum" and not type.symbols)
        lacking[type] = len(parts) if type.kind == "record" else int(needs_one)
        for part in parts:
            if part not in holders:
                found.append(part)
            holders.setdefault(part, []).append(type)
    ready = [type for type in found if not lacking[type]]
    for type in ready:
        for holder in holders[type]:
            lacking[holder] -= 1
            if lacking[holder] == 0:
                ready.append(holder)
    return {type: rank for rank, type in enumerate(ready)}

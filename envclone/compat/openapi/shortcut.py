"""Proving one schema within another by their likeness, once for all the operations that share a definition.

In a large API most operations reach most definitions, and two versions of it differ in a few.
"""

import json
from collections.abc import Iterator
from enum import Enum
from typing import Any

from envclone.compat.extract import Extract
from envclone.compat.json_schema.keywords import APPLICATORS, CONSTRAINING, HOLD_BY_NAME
from envclone.compat.openapi.prover import Prover

# A wider subschema under one of these gives a wider schema. Under `oneOf` or `not` it may not.
MONOTONE = frozenset(("allOf", "anyOf", "items", "prefixItems", "properties", "additionalProperties"))
# What these mean depends on the keywords beside them.
CONTEXTUAL = frozenset(("unevaluatedProperties", "unevaluatedItems", "if", "contains"))
SCALAR_TYPES = ("string", "integer", "number", "boolean", "null")
PLAIN = frozenset(("type", "properties", "required", "items", "minItems", "maxItems"))


class Goal(Enum):
    EQUAL = "the two allow the same"
    WITHIN = "the receiver allows all that the sender allows"
    DECLARED = "the same for what the sender declares, where nothing but this subschema describes the value"


Pair = tuple[str, str, Goal]
"""Two references, and what is to be shown of their targets."""


class _Unlike(Exception):
    pass


class Shortcut:
    """For the extracts of one pair of flows. False proves nothing."""

    def __init__(self, prover: Prover) -> None:
        self._prover = prover
        self._proved: set[Pair] = set()
        self._needs: dict[Pair, list[Pair] | None] = {}

    def proves(self, sent: Extract, accepted: Extract) -> bool:
        walk, seen = _Walk(sent, accepted, self._prover), set()
        waiting = walk.needs(sent.schema, accepted.schema, Goal.WITHIN if self._prover.strict else Goal.DECLARED)
        if waiting is None:
            return False
        for pair in waiting:
            if pair in seen or pair in self._proved:
                continue
            seen.add(pair)
            if pair not in self._needs:
                self._needs[pair] = walk.needs(sent.target(pair[0]), accepted.target(pair[1]), pair[2])
            if (more := self._needs[pair]) is None:
                return False
            waiting += more
        self._proved |= seen
        return True


class _Walk:
    """Down two schemas in step, as far as their references."""

    def __init__(self, sent: Extract, accepted: Extract, prover: Prover) -> None:
        self._sent, self._accepted, self._prover = sent, accepted, prover

    def needs(self, sent: Any, accepted: Any, goal: Goal) -> list[Pair] | None:
        try:
            return list(dict.fromkeys(self._pairs(sent, accepted, goal)))
        except _Unlike:
            return None

    def _pairs(self, sent: Any, accepted: Any, goal: Goal) -> Iterator[Pair]:
        if not isinstance(sent, dict) or not isinstance(accepted, dict):
            _require(sent is accepted or (goal is not Goal.EQUAL and (sent is False or accepted is True)))
            return
        try:
            yield from self._keywords(sent, accepted, goal if CONTEXTUAL.isdisjoint(accepted) else Goal.EQUAL)
        except _Unlike:
            _require(goal is not Goal.EQUAL and _is_scalar(sent) and _is_scalar(accepted))
            result = self._prover.fits(self._sent.with_schema(sent), self._accepted.with_schema(accepted))
            _require(result.verdict == "compatible")

    def _keywords(self, sent: dict[str, Any], accepted: dict[str, Any], goal: Goal) -> Iterator[Pair]:
        if goal is Goal.DECLARED and not _stands_alone(sent):
            goal = Goal.WITHIN
        exact, extra = goal is Goal.EQUAL, sent.keys() - accepted.keys()
        _require(accepted.keys() <= sent.keys() and (not extra if exact else extra <= CONSTRAINING))
        _require(extra.isdisjoint(("prefixItems", "patternProperties", "properties")) or not _has_rest(accepted))
        for keyword, theirs in accepted.items():
            ours = sent[keyword]
            if keyword == "$ref":
                yield ours, theirs, goal
            elif keyword == "properties" and not exact and not _has_rest(accepted):
                unlisted = theirs.keys() - ours.keys()
                _require(
                    not unlisted or (goal is Goal.DECLARED and ours and unlisted.isdisjoint(sent.get("required", ())))
                )
                for name in (name for name in theirs if name in ours):
                    yield from self._pairs(ours[name], theirs[name], goal)
            elif keyword in APPLICATORS:
                for one, other in _parts(keyword, ours, theirs):
                    yield from self._pairs(one, other, goal if keyword in MONOTONE else Goal.EQUAL)
            elif keyword in ("required", "enum"):
                own, other = set(map(_text, ours)), set(map(_text, theirs))
                _require(own == other or (not exact and (own <= other if keyword == "enum" else own >= other)))
            else:
                _require(_text(ours) == _text(theirs))


def _parts(keyword: str, ours: Any, theirs: Any) -> list[tuple[Any, Any]]:
    if isinstance(theirs, list):
        _require(len(ours) == len(theirs))
        return list(zip(ours, theirs, strict=True))
    if keyword in HOLD_BY_NAME:
        _require(ours.keys() == theirs.keys())
        return [(ours[name], theirs[name]) for name in theirs]
    return [(ours, theirs)]


def _stands_alone(schema: dict[str, Any]) -> bool:
    """Whether at most one of its parts can declare the properties of a value."""
    if schema.keys() <= PLAIN or schema.keys() == {"$ref"}:
        return True
    if schema.keys() in ({"anyOf"}, {"allOf"}):
        return sum(not _is_scalar(part) for parts in schema.values() for part in parts) <= 1
    return False


def _is_scalar(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("type") in SCALAR_TYPES and "$ref" not in schema


def _has_rest(schema: dict[str, Any]) -> bool:
    """Whether it speaks of the properties or items that it does not list."""
    return schema.get("additionalProperties", True) is not True or "items" in schema


def _text(value: Any) -> str:
    """Python takes `True` for `1`, and JSON does not."""
    return repr(value) if isinstance(value, str | int) else json.dumps(value, sort_keys=True)


def _require(holds: object) -> None:
    if not holds:
        raise _Unlike

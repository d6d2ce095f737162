"""Proving one schema within another by their likeness, once for all the operations that share a definition.

In a large API most operations reach most definitions, and two versions of it differ in a few.
"""

import json
from collections.abc import Iterator
from typing import Any

from envclone.compat.extract import Extract
from envclone.compat.json_schema.keywords import APPLICATORS, CONSTRAINING, HOLD_BY_NAME

# A wider subschema under one of these gives a wider schema. Under `oneOf` or `not` it may not.
MONOTONE = frozenset(("allOf", "anyOf", "items", "prefixItems", "additionalProperties", "patternProperties"))
# What these mean depends on the keywords beside them.
CONTEXTUAL = frozenset(("unevaluatedProperties", "unevaluatedItems", "if", "contains"))

Pair = tuple[str, str, bool]
"""Two references, and whether what they name must be equal."""


class _Unlike(Exception):
    pass


class Shortcut:
    """For the extracts of one pair of flows. False proves nothing."""

    def __init__(self) -> None:
        self._proved: set[Pair] = set()
        self._needs: dict[Pair, list[Pair] | None] = {}

    def proves(self, sent: Extract, accepted: Extract) -> bool:
        waiting, seen = _needs(sent.schema, accepted.schema, exact=False), set()
        if waiting is None:
            return False
        for pair in waiting:
            if pair in seen or pair in self._proved:
                continue
            seen.add(pair)
            if pair not in self._needs:
                self._needs[pair] = _needs(sent.target(pair[0]), accepted.target(pair[1]), exact=pair[2])
            if (more := self._needs[pair]) is None:
                return False
            waiting += more
        self._proved |= seen
        return True


def _needs(sent: Any, accepted: Any, *, exact: bool) -> list[Pair] | None:
    try:
        return list(dict.fromkeys(_pairs(sent, accepted, exact)))
    except _Unlike:
        return None


def _pairs(sent: Any, accepted: Any, exact: bool) -> Iterator[Pair]:
    if not isinstance(sent, dict) or not isinstance(accepted, dict):
        _require(sent is accepted or (not exact and (sent is False or accepted is True)))
        return
    exact = exact or not CONTEXTUAL.isdisjoint(accepted)
    extra = sent.keys() - accepted.keys()
    _require(accepted.keys() <= sent.keys() and (not extra if exact else extra <= CONSTRAINING))
    _require(extra.isdisjoint(("prefixItems", "patternProperties", "properties")) or not _has_rest(accepted))
    for keyword, theirs in accepted.items():
        ours = sent[keyword]
        if keyword == "$ref":
            yield ours, theirs, exact
        elif keyword == "properties" and not exact and not _has_rest(accepted):
            _require(theirs.keys() <= ours.keys())
            for name, member in theirs.items():
                yield from _pairs(ours[name], member, exact=False)
        elif keyword in APPLICATORS:
            yield from _parts(keyword, ours, theirs, exact or (keyword not in MONOTONE and keyword != "properties"))
        elif keyword in ("required", "enum"):
            fewer, more = (set(map(_text, each)) for each in ((ours, theirs) if keyword == "enum" else (theirs, ours)))
            _require(fewer == more if exact else fewer <= more)
        else:
            _require(_text(ours) == _text(theirs))


def _parts(keyword: str, ours: Any, theirs: Any, exact: bool) -> Iterator[Pair]:
    if isinstance(theirs, list):
        _require(len(ours) == len(theirs))
        parts = list(zip(ours, theirs, strict=True))
    elif keyword in HOLD_BY_NAME:
        _require(ours.keys() == theirs.keys())
        parts = [(ours[name], theirs[name]) for name in theirs]
    else:
        parts = [(ours, theirs)]
    for one, other in parts:
        yield from _pairs(one, other, exact)


def _has_rest(schema: dict[str, Any]) -> bool:
    """Whether it speaks of the properties or items that it does not list."""
    return schema.get("additionalProperties", True) is not True or "items" in schema


def _text(value: Any) -> str:
    """Python takes `True` for `1`, and JSON does not."""
    return repr(value) if isinstance(value, str | int) else json.dumps(value, sort_keys=True)


def _require(holds: bool) -> None:
    if not holds:
        raise _Unlike

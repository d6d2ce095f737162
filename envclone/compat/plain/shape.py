"""A plain schema as what it allows of each kind of value."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf

KINDS = ("null", "boolean", "number", "string", "array", "object")


@dataclass(slots=True, eq=False)
class Rule:
    """For one kind. `least` and `most` bound a number, or the length of a string or an array, and are inclusive."""

    values: frozenset[object] | None = None
    least: float = -inf
    most: float = inf
    is_whole: bool = False
    pattern: str | None = None
    format: str | None = None
    required: frozenset[str] = frozenset()
    properties: "Mapping[str, Shape] | None" = None
    rest: "Shape | None" = None
    """For the items of an array and the unlisted properties of an object. None if the schema is silent on them."""


Shape = Mapping[str, Rule]
NOTHING: Shape = {}
ANYTHING: Shape = {kind: Rule(least=-inf if kind == "number" else 0) for kind in KINDS}

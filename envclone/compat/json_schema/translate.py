"""A schema as a formula for the solver."""

from collections.abc import Iterator, Mapping
from functools import partial, reduce
from operator import or_
from typing import Any

from envclone.compat.json_schema.cases import Cases, Places, has_property
from envclone.compat.json_schema.keywords import CONTENT
from envclone.compat.json_schema.place import Place
from envclone.compat.json_schema.text_rules import content_rule, format_rule, other_names, pattern_rule
from envclone.compat.solver.constraints import (
    AtLeast,
    Count,
    Distinct,
    EveryMember,
    LongerThan,
    MultipleOf,
    Prefix,
    Properties,
    Required,
    exact,
)
from envclone.compat.solver.formula import ANYTHING, NOTHING, AllOf, AnyOf, Deferred, Formula, Kind, OfKind
from envclone.compat.solver.literals import one_of_values

KINDS_BY_TYPE = {
    "string": Kind.STRING,
    "number": Kind.NUMBER,
    "integer": Kind.INTEGER | Kind.WHOLE_FLOAT,
    "boolean": Kind.TRUE | Kind.FALSE,
    "object": Kind.OBJECT,
    "array": Kind.ARRAY,
    "null": Kind.NULL,
}
SIZED = {"Length": Kind.STRING, "Items": Kind.ARRAY, "Properties": Kind.OBJECT}
RANGE_BY_FORMAT: dict[str, tuple[float, float]] = {
    **{f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64)},
    "float": (-3.4028234663852886e38, 3.4028234663852886e38),
}


class Translator:
    """Both sides share one, so that a subschema which they have in common is one formula, and cancels at once."""

    def __init__(self, asserts_formats: bool, twins: Mapping[Place, Place], *, may_overlap: bool = False) -> None:
        """With `may_overlap`, `oneOf` is read as `anyOf`."""
        self.asserts_formats, self._may_overlap = asserts_formats, may_overlap
        self._by_place: dict[Place, Formula] = {}
        self._twins = twins

    def formula(self, place: Place) -> Formula:
        if isinstance(place.schema, bool):
            return ANYTHING if place.schema else NOTHING
        if (place := self._twins[place]) not in self._by_place:
            self._by_place[place] = Deferred(partial(self._translate, place))
        return self._by_place[place]

    def _translate(self, place: Place) -> Formula:
        families = (_values, _sizes, _numbers, self._strings, self._objects, self._arrays, self._logic)
        return AllOf(*(part for family in families for part in family(place)))

    def _under(self, place: Place, keyword: str) -> list[Formula]:
        return [self.formula(part) for part in place.under(keyword)]

    def _logic(self, place: Place) -> Iterator[Formula]:
        yield from map(self.formula, place.applied("allOf"))
        yield from (~formula for formula in self._under(place, "not"))
        if branches := self._under(place, "anyOf"):
            yield AnyOf(*branches)
        if branches := self._under(place, "oneOf"):
            yield AnyOf(*branches) if self._may_overlap else _exactly_one(branches)
        for condition in self._under(place, "if"):
            yield from (AnyOf(~condition, then) for then in self._under(place, "then"))
            yield from (AnyOf(condition, otherwise) for otherwise in self._under(place, "else"))
        if place.says("unevaluatedProperties") or place.says("unevaluatedItems"):
            yield Cases(self.formula, lambda applying: AllOf(*self._unevaluated(place, applying))).formula(place)

    def _strings(self, place: Place) -> Iterator[Formula]:
        if place.says("pattern"):
            yield pattern_rule(place.get("pattern"))
        if self.asserts_formats and isinstance(name := place.get("format"), str):
            if name in RANGE_BY_FORMAT:
                least, most = map(exact, RANGE_BY_FORMAT[name])
                yield from (AtLeast(least, exclusive=False), AtLeast(most, exclusive=True, wanted=False))
            else:
                yield format_rule(name)
        content = {word: place.get(word) for word in CONTENT if place.says(word)}
        # An encoding or a type that the validator does not know lets any string pass.
        if content and place.draft == 7 and not (rule := content_rule(**content)).test("{("):
            yield rule

    def _objects(self, place: Place) -> Iterator[Formula]:
        properties, patterns = place.named("properties"), place.named("patternProperties")
        if required := place.get("required"):
            yield Required(tuple(required))
        if properties:
            yield Properties({name: self.formula(part) for name, part in properties.items()})
        for pattern, part in patterns.items():
            yield EveryMember(pattern_rule(pattern), self.formula(part))
        for others in self._under(place, "additionalProperties"):
            yield EveryMember(other_names(list(properties), list(patterns)), others)
        for names in self._under(place, "propertyNames"):
            yield EveryMember(~names, NOTHING)
        for keyword in ("dependentRequired", "dependentSchemas", "dependencies"):
            for name, needs in place.get(keyword, {}).items():
                needed = Required(tuple(needs)) if isinstance(needs, list) else self.formula(place.named(keyword)[name])
                yield AnyOf(~has_property(name), needed)

    def _arrays(self, place: Place) -> Iterator[Formula]:
        if prefix := place.prefix:
            yield Prefix({index: self.formula(part) for index, part in prefix.items()})
        if rest := place.for_item(len(prefix)):
            yield Count(~self.formula(rest), most=0, start=len(prefix))
        for contained in self._under(place, "contains"):
            most = place.get("maxContains")
            yield Count(contained, int(place.get("minContains", 1)), None if most is None else int(most))
        if place.get("uniqueItems"):
            yield Distinct()

    def _unevaluated(self, place: Place, applying: Places) -> Iterator[Formula]:
        """What is asked of the properties and items that none of the subschemas in `applying` speaks of."""
        inner = [other for other in applying if other is not place]
        for leftover in self._under(place, "unevaluatedProperties"):
            says_others = any(other.says("additionalProperties") for other in applying)
            if not says_others and not any(other.says("unevaluatedProperties") for other in inner):
                names = [name for other in applying for name in other.named("properties")]
                patterns = [pattern for other in applying for pattern in other.named("patternProperties")]
                yield EveryMember(other_names(names, patterns), leftover)
        for leftover in self._under(place, "unevaluatedItems"):
            says_rest = any(other.for_item(len(other.prefix)) for other in applying)
            if not says_rest and not any(other.says("unevaluatedItems") for other in inner):
                contained = [item for other in applying if other.draft >= 20 for item in self._under(other, "contains")]
                yield Count(~AnyOf(leftover, *contained), most=0, start=max(len(other.prefix) for other in applying))


def _values(place: Place) -> Iterator[Formula]:
    if types := place.get("type"):
        names = [types] if isinstance(types, str) else types
        kinds = reduce(or_, (KINDS_BY_TYPE[name] for name in names))
        yield OfKind(kinds & ~Kind.WHOLE_FLOAT if place.draft == 4 and "number" not in names else kinds)
    if place.says("const"):
        yield one_of_values([place.get("const")])
    if place.says("enum"):
        yield one_of_values(place.get("enum"))


def _sizes(place: Place) -> Iterator[Formula]:
    for suffix, kind in SIZED.items():
        if least := place.get(f"min{suffix}"):
            yield LongerThan(kind, int(least) - 1)
        if (most := place.get(f"max{suffix}")) is not None:
            yield LongerThan(kind, int(most), wanted=False)


def _numbers(place: Place) -> Iterator[Formula]:
    for inclusive, exclusive, is_lower in (
        ("minimum", "exclusiveMinimum", True),
        ("maximum", "exclusiveMaximum", False),
    ):
        # In draft 4 the exclusive keyword is a flag on the other one.
        flag: Any = place.get(exclusive, False)
        if place.says(inclusive):
            yield AtLeast(exact(place.get(inclusive)), exclusive=(flag is True) == is_lower, wanted=is_lower)
        if not isinstance(flag, bool):
            yield AtLeast(exact(flag), exclusive=is_lower, wanted=is_lower)
    if place.says("multipleOf"):
        yield MultipleOf(exact(place.get("multipleOf")))


def _exactly_one(branches: list[Formula]) -> Formula:
    """Split in halves, so that the formula grows as n log n and not as n squared."""
    if len(branches) == 1:
        return branches[0]
    front, back = branches[: len(branches) // 2], branches[len(branches) // 2 :]
    return AnyOf(AllOf(_exactly_one(front), ~AnyOf(*back)), AllOf(_exactly_one(back), ~AnyOf(*front)))

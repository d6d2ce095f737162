"""The library's canonical form of a schema, as a formula for the solver.

The canonical form has already settled what differs between drafts, dynamic references and `unevaluated*`.
"""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from jsonschema_rs import CanonicalSchema
from jsonschema_rs import canonical as views

from envclone.compat.json_schema.text_rules import text_rule
from envclone.compat.limits import Undecided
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
    SomeMember,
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


class Translator:
    def __init__(self, root: CanonicalSchema) -> None:
        self._root = root
        self._references: dict[str, Formula] = {}

    def formula(self, node: CanonicalSchema) -> Formula:
        match view := node.view():
            case views.TrueView():
                return ANYTHING
            case views.FalseView():
                return NOTHING
            case views.MultiTypeView():
                return _of_types(node, *view.types)
            case views.TypedGroupView():
                return AllOf(_of_types(node, view.type_name), self.formula(view.body))
            case views.ConstView():
                return one_of_values([view.value])
            case views.EnumView():
                return one_of_values(view.values)
            case views.StringView():
                return AllOf(OfKind(Kind.STRING), *_string(view))
            case views.IntegerView():
                return AllOf(_of_types(node, "integer"), *_number(view, False, False))
            case views.NumberView():
                kinds = Kind.FRACTION | Kind.WHOLE_FLOAT if view.excludes_integers else Kind.NUMBER
                return AllOf(OfKind(kinds), *_number(view, view.exclusive_minimum, view.exclusive_maximum))
            case views.ArrayView():
                return AllOf(OfKind(Kind.ARRAY), *self._array(view))
            case views.ObjectView():
                return AllOf(OfKind(Kind.OBJECT), *self._object(view))
            case views.NotView():
                return ~self.formula(view.schema)
            case views.AllOfView():
                return AllOf(*map(self.formula, view.branches))
            case views.AnyOfView():
                return AnyOf(*map(self.formula, view.branches))
            case views.OneOfView():
                return _exactly_one(list(map(self.formula, view.branches)))
            case views.ReferenceView(uri):
                return self._references.setdefault(uri, Deferred(lambda: self._definition(uri)))
        raise Undecided("a schema uses a construct that this version does not decide")

    def _definition(self, uri: str) -> Formula:
        target = self._root.definition(uri)
        if target is None:
            raise Undecided(f"the reference {uri} could not be followed")
        return self.formula(target)

    def _array(self, view: views.ArrayView) -> Iterator[Formula]:
        yield from _sizes(Kind.ARRAY, view.min_items, view.max_items)
        if prefix := view.prefix_items:
            yield Prefix(dict(enumerate(map(self.formula, prefix))))
        if view.items is not None:
            yield Count(~self.formula(view.items), most=0, start=len(prefix))
        for contains in view.contains:
            least = 1 if contains.min_contains is None else contains.min_contains
            yield Count(self.formula(contains.schema), least, contains.max_contains)
        if view.distinctness != views.Distinctness.UNCONSTRAINED:
            yield Distinct(wanted=view.distinctness == views.Distinctness.ALL_DISTINCT)

    def _object(self, view: views.ObjectView) -> Iterator[Formula]:
        properties, patterns = view.properties, view.pattern_properties
        if view.required:
            yield Required(tuple(view.required))
        if properties:
            yield Properties({name: self.formula(value) for name, value in properties.items()})
        for pattern, value in patterns.items():
            yield EveryMember(text_rule("pattern", pattern), self.formula(value))
        if view.additional_properties is not None:
            yield EveryMember(other_names(list(properties), list(patterns)), self.formula(view.additional_properties))
        if view.property_names is not None:
            yield EveryMember(~self.formula(view.property_names), NOTHING)
        yield from _sizes(Kind.OBJECT, view.min_properties, view.max_properties)
        for violation in view.violations:
            if isinstance(violation, views.NameFailsView):
                yield SomeMember(~self.formula(violation.schema), ANYTHING)
            elif isinstance(violation, views.PatternValueFailsView):
                yield SomeMember(text_rule("pattern", violation.pattern), ~self.formula(violation.schema))
            else:
                yield SomeMember(other_names(violation.names, violation.patterns), ~self.formula(violation.additional))


def other_names(names: list[str], patterns: list[str]) -> Formula:
    """The property names that `additionalProperties` is about."""
    return AllOf(~one_of_values(names), *(text_rule("pattern", pattern, wanted=False) for pattern in patterns))


def _of_types(node: CanonicalSchema, *types: str) -> Formula:
    kinds = reduce(or_, (KINDS_BY_TYPE[name] for name in types), Kind(0))
    if node.excludes_integer_valued_floats and "number" not in types:
        kinds &= ~Kind.WHOLE_FLOAT
    return OfKind(kinds)


def _exactly_one(branches: list[Formula]) -> Formula:
    """Split in halves, so that the formula grows as n log n and not as n squared."""
    if len(branches) < 2:
        return AnyOf(*branches)
    front, back = branches[: len(branches) // 2], branches[len(branches) // 2 :]
    return AnyOf(AllOf(_exactly_one(front), ~AnyOf(*back)), AllOf(_exactly_one(back), ~AnyOf(*front)))


def _sizes(kind: Kind, least: int | None, most: int | None) -> Iterator[Formula]:
    if least:
        yield LongerThan(kind, least - 1)
    if most is not None:
        yield LongerThan(kind, most, wanted=False)


def _string(view: views.StringView) -> Iterator[Formula]:
    yield from _sizes(Kind.STRING, view.min_length, view.max_length)
    for keyword, arguments, wanted in (
        ("pattern", view.patterns, True),
        ("pattern", view.excluded_patterns, False),
        ("format", view.formats, True),
        ("format", view.excluded_formats, False),
        ("contentMediaType", view.content_media_types, True),
        ("contentEncoding", view.content_encodings, True),
    ):
        yield from (text_rule(keyword, argument, wanted) for argument in arguments)
    if view.excluded:
        yield ~one_of_values(view.excluded)


def _number(view: views.NumberView | views.IntegerView, above_least: bool, below_most: bool) -> Iterator[Formula]:
    if view.minimum is not None:
        yield AtLeast(exact(view.minimum), exclusive=above_least)
    if view.maximum is not None:
        yield AtLeast(exact(view.maximum), exclusive=not below_most, wanted=False)
    yield from (MultipleOf(exact(divisor)) for divisor in view.multiple_of)
    yield from (MultipleOf(exact(divisor), wanted=False) for divisor in view.not_multiple_of)

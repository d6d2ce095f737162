"""The formula for a list of values."""

from collections.abc import Iterable
from typing import Any

from envclone.compat.solver.constraints import Among, LongerThan, Prefix, Properties, Required, exact
from envclone.compat.solver.formula import AllOf, AnyOf, Formula, Kind, OfKind, kind_of


def one_of_values(values: Iterable[Any]) -> Formula:
    strings: dict[Any, None] = {}
    numbers: dict[Any, None] = {}
    others: list[Formula] = []
    for value in values:
        if isinstance(value, str):
            strings[value] = None
        elif kind_of(value) in Kind.NUMBER:
            numbers[exact(value)] = None
        else:
            others.append(_exactly(value))
    listed = ((Kind.STRING, strings), (Kind.NUMBER, numbers))
    return AnyOf(*(AllOf(OfKind(kinds), Among(kinds, among)) for kinds, among in listed if among), *others)


def _exactly(value: Any) -> Formula:
    kind = kind_of(value)
    if isinstance(value, list):
        items = Prefix({index: one_of_values([item]) for index, item in enumerate(value)})
        return AllOf(OfKind(kind), LongerThan(kind, len(value) - 1), LongerThan(kind, len(value), wanted=False), items)
    if isinstance(value, dict):
        members = Properties({name: one_of_values([member]) for name, member in value.items()})
        return AllOf(OfKind(kind), Required(tuple(value)), LongerThan(kind, len(value), wanted=False), members)
    return OfKind(kind)

"""The open-object rule: the values that hold only properties which the sender declares.

The sender's schema is never rewritten, since closing an object under `not`, `oneOf` or `allOf` would change what it
means. This is a second formula that a message must meet as well, so it can only take undeclared properties away.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from envclone.compat.json_schema.bundle import Bundle
from envclone.compat.json_schema.cases import Cases, Places
from envclone.compat.json_schema.keywords import IN_PLACE
from envclone.compat.json_schema.place import Place, reachable
from envclone.compat.json_schema.text_rules import for_name, other_names, pattern_rule
from envclone.compat.json_schema.translate import Translator
from envclone.compat.limits import Budget
from envclone.compat.solver.constraints import Count, EveryMember, Prefix, Properties
from envclone.compat.solver.formula import ANYTHING, NOTHING, AllOf, Deferred, Formula, Kind, OfKind, kind_of
from envclone.compat.solver.search import Search


class Scope(NamedTuple):
    """The subschemas for one value.

    Those that surely apply can close an object. Those that may, or that stand under `not` or `if`, only add names.
    """

    sure: Places
    possible: Places = ()


class DeclaredOnly:
    def __init__(self, sender: Bundle, translator: Translator, budget: Budget, *, plain_integers: bool) -> None:
        """With `plain_integers`, an integer is also taken not to be written `1.0`, which draft 4 would refuse."""
        self._plain_integers = plain_integers
        self._translator = translator
        self._budget = budget
        self._formulas: dict[tuple[frozenset[Place], frozenset[Place]], Formula] = {}
        self._knows_cases = sender.unfollowed is None
        self.formula = self._formula(Scope((sender.root,)))

    def _formula(self, scope: Scope) -> Formula:
        if not scope.sure:
            return ANYTHING
        key = (frozenset(scope.sure), frozenset(scope.possible))
        return self._formulas.setdefault(key, Deferred(lambda: self._expand(scope)))

    def _expand(self, scope: Scope) -> Formula:
        sure = tuple(reachable(scope.sure, ["allOf"]))
        related = tuple(reachable([*scope.possible, *sure], IN_PLACE))
        # This looser shape holds in every case, and usually spares the search from going through them.
        loose = self._shape(Scope(sure, related))
        if len(related) == len(sure) or not self._knows_cases:
            return loose
        return AllOf(loose, Cases(self._translator.formula, partial(self._shape_of_case, scope)).formula(*sure))

    def _shape_of_case(self, scope: Scope, applying: Places) -> Formula:
        # The properties of an `if` are a test, not a list of what is sent.
        tests = reachable(_under(applying, "not", "if"), IN_PLACE)
        listed = set(reachable(scope.sure, [word for word in IN_PLACE if word not in ("not", "if")]))
        sure = tuple(place for place in applying if place in listed)
        return self._shape(Scope(sure, (*reachable(scope.possible, IN_PLACE), *tests)))

    def _shape(self, scope: Scope) -> Formula:
        places = tuple(dict.fromkeys(scope.sure + scope.possible))
        self._budget.spend(len(places))
        if self._plain_integers and any(map(_means_integers, scope.sure)):
            return AllOf(OfKind(~Kind.WHOLE_FLOAT), self._members(scope, places))
        return self._members(scope, places)

    def _members(self, scope: Scope, places: Places) -> Formula:
        if any(map(_may_be_anything, places)):
            return ANYTHING
        scope = Scope(scope.sure, places[len(scope.sure) :])
        return AllOf(*self._object(scope, places), *self._array(scope, places))

    def _object(self, scope: Scope, places: Places) -> Iterator[Formula]:
        names = list(dict.fromkeys(name for place in places for name in _names(place)))
        patterns = list(dict.fromkeys(pattern for place in places for pattern in place.named("patternProperties")))
        sure_parts, possible_parts = (self._by_name(group, names) for group in scope)
        leftovers = _under(places, "unevaluatedProperties")
        scopes = {name: Scope(tuple(sure_parts[name]), (*possible_parts[name], *leftovers)) for name in names}
        yield Properties({name: self._formula(inner) for name, inner in scopes.items()})
        # Which other patterns a name matches is not known here, so all of their schemas are possible.
        unnamed = _under(places, "patternProperties", "additionalProperties") + leftovers
        for pattern in patterns:
            sure = tuple(part for place in scope.sure if (part := place.named("patternProperties").get(pattern)))
            matching = AllOf(pattern_rule(pattern), other_names(names, []))
            yield EveryMember(matching, self._formula(Scope(sure, tuple(p for p in unnamed if p not in sure))))
        others = NOTHING
        if _stays_open(scope) or self._needs_others(scope, EveryMember(other_names(names, patterns), NOTHING)):
            sure, possible = (_under(group, "additionalProperties") for group in scope)
            others = self._formula(Scope(sure, possible + leftovers))
        yield EveryMember(other_names(names, patterns), others)

    def _by_name(self, places: Places, names: list[str]) -> dict[str, list[Place]]:
        parts: dict[str, list[Place]] = {name: [] for name in names}
        for place in places:
            ruled = names if place.under("patternProperties", "additionalProperties") else place.named("properties")
            self._budget.spend(len(ruled))
            for name in ruled:
                parts[name] += for_name(place, name)
        return parts

    def _needs_others(self, scope: Scope, closed: Formula) -> bool:
        """Whether the declared properties cannot make up `minProperties`. Closed, the object would never be sent."""
        if not any(place.get("minProperties") for place in scope.sure):
            return False
        return not Search(self._budget).solve(OfKind(Kind.OBJECT), closed, *map(self._translator.formula, scope.sure))

    def _array(self, scope: Scope, places: Places) -> Iterator[Formula]:
        tail = max(len(place.prefix) for place in places)
        anywhere = _under(places, "contains", "unevaluatedItems")

        def item(index: int) -> Formula:
            sure, possible = (tuple(part for place in group if (part := place.for_item(index))) for group in scope)
            return self._formula(Scope(sure, possible + anywhere))

        yield Prefix({index: item(index) for index in range(tail)})
        yield Count(~item(tail), most=0, start=tail)


def _under(places: Iterable[Place], *keywords: str) -> Places:
    return tuple(part for place in places for part in place.under(*keywords))


def _may_be_anything(place: Place) -> bool:
    """A listed value declares all that it holds, and nothing is known of where some references lead."""
    return place.says("const") or place.says("enum") or place.is_unfollowed


def _names(place: Place) -> Iterator[str]:
    yield from place.named("properties")
    yield from place.get("required", ())
    for keyword in ("dependentRequired", "dependentSchemas", "dependencies"):
        for name, dependent in place.get(keyword, {}).items():
            yield from (name, *(dependent if isinstance(dependent, list) else ()))


def _means_integers(place: Place) -> bool:
    """Whether it says `integer`, or lists values of which none is written like `1.0`."""
    types = place.get("type", ())
    if types == "integer" or (isinstance(types, list) and "integer" in types and "number" not in types):
        return True
    listed = [place.get("const")] if place.says("const") else place.get("enum", ())
    return bool(listed) and Kind.WHOLE_FLOAT not in map(kind_of, listed)


def _stays_open(scope: Scope) -> bool:
    """Whether the sender lists no properties, or says that there are others."""
    if not _under(scope.sure, "properties", "patternProperties"):
        return True
    for place in scope.sure:
        extras = (place.get(keyword, False) for keyword in ("additionalProperties", "unevaluatedProperties"))
        if any(extra is not False for extra in extras) or place.says("propertyNames"):
            return True
    # Under `not`, even `additionalProperties: false` asks for another property.
    about_others = ("additionalProperties", "unevaluatedProperties", "propertyNames", "minProperties", "maxProperties")
    return any(place.says(keyword) for place in scope.possible for keyword in about_others)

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
from envclone.compat.json_schema.text_rules import other_names, pattern_rule
from envclone.compat.json_schema.translate import Translator
from envclone.compat.limits import Budget
from envclone.compat.solver.constraints import Count, EveryMember, Prefix, Properties
from envclone.compat.solver.formula import ANYTHING, NOTHING, AllOf, Deferred, Formula


class Scope(NamedTuple):
    """The subschemas for one value.

    Those that surely apply can close an object. Those that may, or that stand under `not` or `if`, only add names.
    """

    sure: Places
    possible: Places = ()


class DeclaredOnly:
    def __init__(self, sender: Bundle, translator: Translator, budget: Budget) -> None:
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
        if any(map(_may_be_anything, places)):
            return ANYTHING
        scope = Scope(scope.sure, places[len(scope.sure) :])
        return AllOf(*self._object(scope, places), *self._array(scope, places))

    def _object(self, scope: Scope, places: Places) -> Iterator[Formula]:
        names = list(dict.fromkeys(name for place in places for name in _names(place)))
        patterns = list(dict.fromkeys(pattern for place in places for pattern in place.named("patternProperties")))
        self._budget.spend(len(names) * len(places))
        leftovers = _under(places, "unevaluatedProperties")

        def member(name: str) -> Formula:
            sure, possible = (tuple(part for place in group for part in _for_name(place, name)) for group in scope)
            return self._formula(Scope(sure, possible + leftovers))

        yield Properties({name: member(name) for name in names})
        # Which other patterns a name matches is not known here, so all of their schemas are possible.
        unnamed = _under(places, "patternProperties", "additionalProperties") + leftovers
        for pattern in patterns:
            sure = tuple(part for place in scope.sure if (part := place.named("patternProperties").get(pattern)))
            matching = AllOf(pattern_rule(pattern), other_names(names, []))
            yield EveryMember(matching, self._formula(Scope(sure, tuple(p for p in unnamed if p not in sure))))
        others = NOTHING
        if _stays_open(scope, len(names)):
            sure, possible = (_under(group, "additionalProperties") for group in scope)
            others = self._formula(Scope(sure, possible + leftovers))
        yield EveryMember(other_names(names, patterns), others)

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


def _for_name(place: Place, name: str) -> list[Place]:
    parts = [part for pattern, part in place.named("patternProperties").items() if pattern_rule(pattern).test(name)]
    if named := place.named("properties").get(name):
        parts.append(named)
    return parts or place.under("additionalProperties")


def _stays_open(scope: Scope, declared: int) -> bool:
    """Whether the sender lists no properties, says that there are others, or cannot do without others."""
    if not _under(scope.sure, "properties", "patternProperties"):
        return True
    for place in scope.sure:
        extras = (place.get(keyword, False) for keyword in ("additionalProperties", "unevaluatedProperties"))
        if any(extra is not False for extra in extras) or place.says("propertyNames"):
            return True
        if place.get("minProperties", 0) > declared and not place.says("patternProperties"):
            return True
    # Under `not`, even `additionalProperties: false` asks for another property.
    about_others = ("additionalProperties", "unevaluatedProperties", "propertyNames", "minProperties", "maxProperties")
    return any(place.says(keyword) for place in scope.possible for keyword in about_others)

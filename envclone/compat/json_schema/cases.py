"""Going through the cases of `anyOf`, `oneOf`, `if` and `dependentSchemas`, to know which subschemas apply."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from envclone.compat.json_schema.place import Place, reachable
from envclone.compat.limits import Budget
from envclone.compat.solver.constraints import Required
from envclone.compat.solver.formula import AllOf, AnyOf, Deferred, Formula, Kind, OfKind

Places = tuple[Place, ...]


class Case(NamedTuple):
    when: Formula
    then: list[Place]


Fork = tuple[Case, ...]


class _Junction(AnyOf):
    """Each way on has a condition, and leads to the next junction. A long union makes too many for the stack."""

    def __init__(self, ways: list[tuple[Formula, Deferred]]) -> None:
        super().__init__(*(AllOf(*way) for way in ways))
        self.ways = ways

    def accepts(self, value: Any, budget: Budget) -> bool:
        waiting: list[Formula] = [self]
        while waiting:
            budget.spend()
            if isinstance(formula := waiting.pop(), _Junction):
                waiting += (rest.target for when, rest in formula.ways if when.accepts(value, budget))
            elif formula.accepts(value, budget):
                return True
        return False


@dataclass(frozen=True)
class Cases:
    """Makes a formula that depends on which subschemas apply to a value. A case is opened only when it is needed."""

    accepted_by: Callable[[Place], Formula]
    conclude: Callable[[Places], Formula]

    def formula(self, *places: Place) -> Formula:
        return self._after((), (), list(places))

    def _after(self, applying: Places, forks: tuple[Fork, ...], chosen: list[Place]) -> Formula:
        added = tuple(place for place in reachable(chosen, ["allOf"]) if place not in applying)
        applying, forks = applying + added, (*(fork for place in added for fork in self._forks(place)), *forks)
        if not forks:
            return self.conclude(applying)
        rest = partial(self._after, applying, forks[1:])
        return _Junction([(case.when, Deferred(partial(rest, case.then))) for case in forks[0]])

    def _forks(self, place: Place) -> Iterator[Fork]:
        if branches := place.under("oneOf"):
            yield tuple(Case(self.accepted_by(branch), [branch]) for branch in branches)
        for branch in place.under("anyOf"):
            yield _either(self.accepted_by(branch), [branch], [])
        for condition in place.under("if"):
            yield _either(self.accepted_by(condition), [condition, *place.under("then")], place.under("else"))
        for keyword in ("dependentSchemas", "dependencies"):
            for name, dependent in place.named(keyword).items():
                yield _either(has_property(name), [dependent], [])


def has_property(name: str) -> Formula:
    return AllOf(OfKind(Kind.OBJECT), Required((name,)))


def _either(condition: Formula, then: list[Place], otherwise: list[Place]) -> Fork:
    return Case(condition, then), Case(~condition, otherwise)

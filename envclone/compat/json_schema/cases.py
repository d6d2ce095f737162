"""Going through the cases of `anyOf`, `oneOf`, `if` and `dependentSchemas`, to know which subschemas apply."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from envclone.compat.json_schema.place import Place, reachable
from envclone.compat.solver.constraints import Required
from envclone.compat.solver.formula import AllOf, AnyOf, Deferred, Formula, Kind, OfKind

Places = tuple[Place, ...]


class Case(NamedTuple):
    when: Formula
    then: list[Place]


Fork = tuple[Case, ...]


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
        return AnyOf(*(AllOf(case.when, Deferred(partial(rest, case.then))) for case in forks[0]))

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

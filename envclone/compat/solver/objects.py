"""Building an object with as few properties as some constraints allow."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from envclone.compat.limits import MOST_WITNESS_ITEMS
from envclone.compat.solver.constraints import Constraint, EveryMember, Properties, Required, SomeMember, size_range
from envclone.compat.solver.finder import Finder, Found, all_met
from envclone.compat.solver.formula import AllOf, Formula, Kind, Not, OfKind
from envclone.compat.solver.literals import one_of_values

# The properties chosen so far, each with what is asked of it beyond the rules for its name.
Members = dict[str, tuple[Formula, ...]]


def build_object(constraints: Sequence[Constraint], finder: Finder) -> Found | None:
    return ObjectBuilder(constraints, finder).build()


class ObjectBuilder:
    def __init__(self, constraints: Sequence[Constraint], finder: Finder) -> None:
        self._finder = finder
        self._least, self._most = size_range(constraints)
        self._required = [name for c in constraints if isinstance(c, Required) for name in c.names]
        self._properties = [c.values for c in constraints if isinstance(c, Properties)]
        self._rules = [c for c in constraints if isinstance(c, EveryMember)]
        self._demands = [c for c in constraints if isinstance(c, SomeMember)]
        # Only `propertyNames` can hold a format, and it arrives as the names that it does not allow.
        banned = [c.names for c in constraints if isinstance(c, EveryMember | SomeMember) and isinstance(c.names, Not)]
        self._rules_for_names = {*banned, *(~names for names in banned)}

    def build(self) -> Found | None:
        members: Members = dict.fromkeys(self._required, ())
        if max(self._least, len(members)) > self._most:
            return None
        # The property that the search has just narrowed is the likeliest to have no value.
        newest = [name for values in self._properties[-1:] for name in values if name in members]
        needs: list[Callable[[], object]] = [partial(self._some_value, demand) for demand in self._demands]
        needs += (partial(self._value, name) for name in (*newest, *members))
        needs.append(lambda: next(self._meet(self._demands, members), None) is not None)
        if not all_met(needs, self._finder):
            return None
        if self._least > MOST_WITNESS_ITEMS:
            self._finder.doubt(f"a witness would have more than the limit of {MOST_WITNESS_ITEMS:,} properties")
            return None
        for chosen in self._meet(self._demands, members):
            if (padded := self._pad(chosen)) is not None:
                return self._fill(padded)
        return None

    def _value(self, name: str, *asked: Formula) -> Found | None:
        named = [values[name] for values in self._properties if name in values]
        ruled = [rule.values for rule in self._rules if not self._is_among(name, ~rule.names)]
        return self._finder.find(*named, *ruled, *asked, at=name)

    def _is_among(self, name: str, names: Formula) -> bool:
        """`accepts` takes any string to meet a format that nothing knows. Where that decided, the search doubts."""
        if names.accepts(name, self._finder.budget):
            return True
        if names in self._rules_for_names:
            self._finder.find(one_of_values([name]), names, at=name)
        return False

    def _some_value(self, demand: SomeMember) -> Found | None:
        """Whatever the name. This spares the search for names, which some patterns defeat."""
        ruled = [rule.values for rule in self._rules if rule.names is demand.names]
        return self._finder.find(demand.values, *ruled, at="*")

    def _meet(self, demands: Sequence[SomeMember], members: Members) -> Iterator[Members]:
        """Every way to give each demand a property that meets it."""
        if not demands:
            yield members
            return
        for name in self._names(members, demands[0].names):
            asked = (*members.get(name, ()), demands[0].values)
            if len(members) + (name not in members) <= self._most and self._value(name, *asked):
                yield from self._meet(demands[1:], {**members, name: asked})

    def _pad(self, members: Members) -> Members | None:
        padded = dict(members)
        while len(padded) < self._least:
            name = next((name for name in self._names(padded) if name not in padded and self._value(name)), None)
            if name is None:
                return None
            padded[name] = ()
        return padded

    def _fill(self, members: Members) -> Found | None:
        value: dict[str, Any] = {}
        for name, asked in members.items():
            if not (found := self._value(name, *asked)):
                return None
            value[name] = found.value
        return Found(value)

    def _names(self, members: Members, *within: Formula) -> Iterator[str]:
        """Each name that is mentioned, then one new name from each group that the constraints tell apart."""
        budget = self._finder.budget
        mentioned = dict.fromkeys([*members, *(name for values in self._properties for name in values)])
        budget.spend(len(mentioned))
        yield from (name for name in mentioned if all(self._is_among(name, names) for names in within))
        groups = [rule.names for rule in self._rules] + [demand.names for demand in self._demands]
        goal = [OfKind(Kind.STRING), *within, ~one_of_values(mentioned)]
        while found := self._finder.find(*goal):
            yield found.value
            goal.append(~AllOf(*(names if names.accepts(found.value, budget) else ~names for names in groups)))

"""Building the shortest array that meets some constraints."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, product
from typing import Any

from envclone.compat.limits import MOST_WITNESS_ITEMS
from envclone.compat.solver.constraints import Constraint, Count, Distinct, Prefix, size_range
from envclone.compat.solver.finder import Finder, Found, all_met
from envclone.compat.solver.formula import Formula
from envclone.compat.solver.literals import one_of_values

Goal = tuple[Formula, ...]
Tally = tuple[int, ...]


def build_array(constraints: Sequence[Constraint], finder: Finder) -> Found | None:
    distinctness = {constraint.wanted for constraint in constraints if isinstance(constraint, Distinct)}
    if len(distinctness) > 1:
        return None
    layout = Layout(constraints, finder, needs_pair=False in distinctness)
    fill = _any_items if not distinctness else _distinct_items if True in distinctness else _repeated_items
    if not layout.can_meet_counts():
        return None
    unfilled = False
    for plan in layout.plans():
        if (items := fill(plan, finder)) is not None:
            return Found(items)
        if layout.uniform:
            return None
        # Without counts there is one plan for each length, and every pair of its items has been tried.
        unfilled = layout.has_counts or True in distinctness
    if unfilled:
        finder.doubt("envclone cannot decide uniqueItems together with these rules for the items")
    return None


class Layout:
    """Works out what each item must be, apart from being distinct or repeated."""

    def __init__(self, constraints: Sequence[Constraint], finder: Finder, needs_pair: bool) -> None:
        self._finder = finder
        self._prefixes = [constraint.items for constraint in constraints if isinstance(constraint, Prefix)]
        counts = [constraint for constraint in constraints if isinstance(constraint, Count)]
        self._bans = [count for count in counts if count.most == count.least == 0]
        self._counts = [count for count in counts if count not in self._bans]
        ends = (max(items, default=-1) + 1 for items in self._prefixes)
        tail = max([0, *ends, *(count.start for count in counts)])
        self._tail = tail
        self.has_counts = bool(self._counts)
        self.uniform = not tail and not self._counts

        least, most = size_range(constraints)
        pair = 2 if needs_pair else 0
        self._least = max(least, pair)
        # A longer array has an item in its tail that no count needs, and is still good without it.
        self._most = min(most, max(least, tail) + sum(count.least for count in self._counts) + pair)

    def can_meet_counts(self) -> bool:
        """Whether each count has an item to count. Told without laying out an array, which may be very long."""

        def has_item(count: Count) -> bool:
            indexes = range(count.start, int(min(self._tail + 1, self._most)))
            return any(self._finder.find(*self._fixed(index), count.items, at=index) for index in indexes)

        return all_met((partial(has_item, count) for count in self._counts if count.least), self._finder)

    def _fixed(self, index: int) -> list[Formula]:
        fixed = [items[index] for items in self._prefixes if index in items]
        return fixed + [~ban.items for ban in self._bans if index >= ban.start]

    def plans(self) -> Iterator[list[Goal]]:
        """A goal for each item, shortest arrays first. Every goal is known to have a value."""
        layers: list[dict[Tally, tuple[Tally, Goal]]] = []
        tallies = [(0,) * len(self._counts)]
        longest = MOST_WITNESS_ITEMS if self._least <= MOST_WITNESS_ITEMS else self._tail
        while tallies and self._least <= self._most:
            for tally in tallies if len(layers) >= self._least else ():
                if all(seen >= count.least for seen, count in zip(tally, self._counts, strict=True)):
                    yield _trace(layers, tally)
            if len(layers) >= self._most:
                return
            if len(layers) > longest:
                self._finder.doubt(f"a witness would be longer than the limit of {MOST_WITNESS_ITEMS:,} items")
                return
            layers.append(self._extend(tallies, len(layers)))
            tallies = list(layers[-1])

    def _extend(self, tallies: list[Tally], index: int) -> dict[Tally, tuple[Tally, Goal]]:
        """The tallies that one more item can lead to, each with the tally before and that item's goal."""
        fixed = self._fixed(index)
        layer: dict[Tally, tuple[Tally, Goal]] = {}
        for hits in product(*((True, False) if index >= count.start else (False,) for count in self._counts)):
            counted = list(zip(self._counts, hits, strict=True))
            goal = (*fixed, *(count.items if hit else ~count.items for count, hit in counted if index >= count.start))
            for tally in tallies if self._finder.find(*goal, at=index) else ():
                self._finder.budget.spend()
                after = [(count, seen + hit) for (count, hit), seen in zip(counted, tally, strict=True)]
                if all(count.most is None or seen <= count.most for count, seen in after):
                    capped = tuple(min(seen, count.least) if count.most is None else seen for count, seen in after)
                    layer.setdefault(capped, (tally, goal))
        return layer


def _trace(layers: list[dict[Tally, tuple[Tally, Goal]]], tally: Tally) -> list[Goal]:
    goals = []
    for layer in reversed(layers):
        tally, goal = layer[tally]
        goals.append(goal)
    return goals[::-1]


def _any_items(plan: list[Goal], finder: Finder) -> list[Any] | None:
    items = [found.value for index, goal in enumerate(plan) if (found := finder.find(*goal, at=index))]
    return items if len(items) == len(plan) else None


def _distinct_items(plan: list[Goal], finder: Finder) -> list[Any] | None:
    items: list[Any] = []
    for index, goal in enumerate(plan):
        finder.budget.spend(index)
        if not (found := finder.find(*goal, *([~one_of_values(items)] if items else []), at=index)):
            return None
        items.append(found.value)
    return items


def _repeated_items(plan: list[Goal], finder: Finder) -> list[Any] | None:
    for first, second in combinations(range(len(plan)), 2):
        if (twin := finder.find(*plan[first], *plan[second], at=first)) and (items := _any_items(plan, finder)):
            items[first] = items[second] = twin.value
            return items
    return None

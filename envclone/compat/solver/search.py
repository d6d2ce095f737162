"""The search for a value that meets several formulas at once.

It builds the simplest value that meets the plain constraints, and splits on an alternative only when that value
fails it. Most branches of a large union are therefore never opened.
"""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

from envclone.compat.json_path import json_path
from envclone.compat.limits import MOST_WITNESS_DEPTH, MOST_WITNESS_SIZE, Budget
from envclone.compat.solver.arrays import build_array
from envclone.compat.solver.branch import Branch
from envclone.compat.solver.constraints import Constraint
from envclone.compat.solver.finder import Found
from envclone.compat.solver.formula import ANYTHING, AllOf, AnyOf, Formula, Kind, Not
from envclone.compat.solver.literals import one_of_values
from envclone.compat.solver.numbers import build_number
from envclone.compat.solver.objects import build_object
from envclone.compat.solver.strings import build_string

MOST_GUESSES = 50
MOST_OPEN_GOALS = 12
ONLY_VALUE = {Kind.TRUE: True, Kind.FALSE: False, Kind.NULL: None}

Goal = frozenset[Formula]
Path = list[str | int | None]


class Search:
    """When `solve` returns None and `doubts` is empty, no value exists. With doubts, none was found."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.doubts: list[str] = []
        self._answers: dict[Goal, tuple[Found | None, list[str]]] = {}
        self._open: set[Goal] = set()
        self._assumed_empty: set[Goal] = set()
        self._path: Path = []
        self._postponed: deque[tuple[Goal, Formula, Path]] = deque()
        self._measured: dict[int, tuple[int, int, Any]] = {}

    def solve(self, *goal: Formula) -> Found | None:
        """Deep goals are taken to be empty and looked at afterwards. That keeps the stack and the witness shallow."""
        while not (found := self.find(*goal)) and self._meet_postponed():
            self._answers = {key: answer for key, answer in self._answers.items() if answer[0]}
            self._postponed.clear()
            self._path, self.doubts = [], []
        return found

    def _meet_postponed(self) -> bool:
        while self._postponed:
            key, formula, self._path = self._postponed.popleft()
            if key not in self._answers:
                self._answer(key, formula)
            found, doubts = self._answers[key]
            if found:
                return True
            self.doubts.extend(doubts)
        return False

    def doubt(self, why: str) -> None:
        self.doubts.append(f"{json_path(step for step in self._path if step is not None)}: {why}")

    def find(self, *goal: Formula, at: str | int | None = None) -> Found | None:
        self.budget.spend()
        key = frozenset(goal) - {ANYTHING}
        if any(isinstance(formula, Not) and formula.inner in key for formula in key):
            return None
        if key in self._open:
            # The smallest value that meets a goal has no part that meets the same goal.
            self._assumed_empty.add(key)
            return None
        if key not in self._answers:
            formula = AllOf(*dict.fromkeys(goal))
            if at is not None and len(self._open) >= MOST_OPEN_GOALS:
                self._postponed.append((key, formula, [*self._path, at]))
                return None
            self._path.append(at)
            self._answer(key, formula)
            self._path.pop()
        found, doubts = self._answers[key]
        self.doubts.extend(doubts)
        return found

    def _answer(self, key: Goal, formula: Formula) -> None:
        known, outer_doubts, self.doubts = len(self._answers), self.doubts, []
        self._open.add(key)
        found = self._explore(formula)
        self._open.remove(key)
        if key in self._assumed_empty and (found or self.doubts):
            # Whatever was ruled out meanwhile may have rested on this goal being empty.
            self._assumed_empty.remove(key)
            for later in list(islice(self._answers, known, None)):
                if self._answers[later] == (None, []):
                    del self._answers[later]
        self._answers[key] = (found, [] if found else self.doubts[:1])
        self.doubts = outer_doubts

    def _explore(self, formula: Formula) -> Found | None:
        forks = [iter([Branch(~Kind(0)).narrowed(formula, self.budget)])]
        guesses = 0
        while forks:
            if (branch := next(forks[-1], None)) is None:
                forks.pop()
                continue
            doubts_before = len(self.doubts)
            if (found := self._build(branch)) is None:
                if len(self.doubts) > doubts_before and branch.choices:
                    # An open alternative may yet settle what the constraints alone could not.
                    del self.doubts[doubts_before:]
                    forks.append(self._split(branch, branch.choices[0]))
            elif failed := next((c for c in branch.choices if not c.accepts(found.value, self.budget)), None):
                forks.append(self._split(branch, failed))
            elif refusal := next((o for o in branch.opaque if not o.accepts(found.value, self.budget)), None):
                if (guesses := guesses + 1) > MOST_GUESSES:
                    self.doubts.append(refusal.why)
                    return None
                # Queued last, so that one endless branch does not use up every guess.
                forks.insert(0, iter([branch.narrowed(~one_of_values([found.value]), self.budget)]))
            else:
                return found
        return None

    def _split(self, branch: Branch, choice: AnyOf) -> Iterator[Branch]:
        return (branch.narrowed(part, self.budget, settles=choice) for part in choice.parts)

    def _build(self, branch: Branch) -> Found | None:
        for kind in branch.kinds:
            self.budget.spend(5 + len(branch.constraints))
            constraints = [constraint for constraint in branch.constraints if kind in constraint.kinds]
            if found := self._build_kind(kind, constraints):
                size, depth = self._measure(found.value)
                if size <= MOST_WITNESS_SIZE and depth <= MOST_WITNESS_DEPTH:
                    return found
                self.doubts.append("a witness would pass the limit on its size or depth")
        return None

    def _measure(self, value: Any) -> tuple[int, int]:
        """Size and depth. Parts are shared, so a value can be vast once written out; each part is measured once."""
        if not isinstance(value, dict | list):
            return 1 + (len(value) if isinstance(value, str) else 0), 0
        if id(value) not in self._measured:
            parts = [self._measure(part) for part in (value.values() if isinstance(value, dict) else value)]
            self.budget.spend(len(parts))
            size, depth = sum(size for size, _ in parts), max((depth for _, depth in parts), default=0)
            self._measured[id(value)] = (size + 1, depth + 1, value)  # Holding the value keeps its id its own.
        return self._measured[id(value)][:2]

    def _build_kind(self, kind: Kind, constraints: list[Constraint]) -> Found | None:
        if kind in ONLY_VALUE:
            return Found(ONLY_VALUE[kind])
        if kind in Kind.NUMBER:
            return build_number(kind, constraints, self)
        build = {Kind.STRING: build_string, Kind.ARRAY: build_array, Kind.OBJECT: build_object}[kind]
        return build(constraints, self)

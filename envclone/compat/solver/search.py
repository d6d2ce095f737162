"""The search for a value that meets several formulas at once.

It builds the simplest value that meets the plain constraints, and splits on an alternative only when that value
fails it. Most branches of a large union are therefore never opened.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from envclone.compat.json_path import json_path
from envclone.compat.limits import MOST_WITNESS_DEPTH, Budget
from envclone.compat.solver.arrays import build_array
from envclone.compat.solver.constraints import Constraint
from envclone.compat.solver.finder import Found
from envclone.compat.solver.formula import ANYTHING, AllOf, AnyOf, Deferred, Formula, Kind, Not, OfKind, Opaque
from envclone.compat.solver.literals import one_of_values
from envclone.compat.solver.numbers import build_number
from envclone.compat.solver.objects import build_object
from envclone.compat.solver.strings import build_string

MOST_GUESSES = 200
ONLY_VALUE = {Kind.TRUE: True, Kind.FALSE: False, Kind.NULL: None}

Goal = frozenset[Formula]


@dataclass(frozen=True)
class Branch:
    """What is settled on one path through the alternatives, and what is still open."""

    kinds: Kind
    constraints: tuple[Constraint, ...] = ()
    choices: tuple[AnyOf, ...] = ()
    opaque: tuple[Opaque, ...] = ()

    def narrowed(self, formula: Formula, budget: Budget, settles: AnyOf | None = None) -> "Branch":
        kinds, constraints, opaque = self.kinds, list(self.constraints), list(self.opaque)
        choices: list[AnyOf] = []
        waiting = [formula]
        while waiting and kinds:
            budget.spend()
            match part := waiting.pop():
                case OfKind():
                    kinds &= part.kinds
                case Constraint():
                    constraints.append(part)
                case Not():
                    waiting.append(part.inner.complement())
                case Deferred():
                    waiting.append(part.target)
                case AllOf() | AnyOf(parts=(_,)):
                    waiting.extend(reversed(part.parts))
                case AnyOf(parts=()):
                    kinds = Kind(0)
                case AnyOf():
                    choices.append(part)
                case Opaque():
                    opaque.append(part)
        choices.extend(choice for choice in self.choices if choice is not settles)
        return Branch(kinds, tuple(constraints), tuple(choices), tuple(opaque))


class Search:
    """When `find` returns None and `doubts` is empty, no value exists. With doubts, none was found."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.doubts: list[str] = []
        self._answers: dict[Goal, tuple[Found | None, list[str]]] = {}
        self._open: set[Goal] = set()
        self._assumed_empty: set[Goal] = set()
        self._path: list[str | int | None] = []

    def doubt(self, why: str) -> None:
        self.doubts.append(f"{json_path(step for step in self._path if step is not None)}: {why}")

    def find(self, *goal: Formula, at: str | int | None = None) -> Found | None:
        self.budget.spend()
        key = frozenset(goal) - {ANYTHING}
        if key in self._open:
            # The smallest value that meets a goal has no part that meets the same goal.
            self._assumed_empty.add(key)
            return None
        if key not in self._answers:
            self._path.append(at)
            self._answer(key, AllOf(*dict.fromkeys(goal)))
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
        if len(self._path) > MOST_WITNESS_DEPTH:
            self.doubts.append(f"the search passed its limit of {MOST_WITNESS_DEPTH} levels of nesting")
            return None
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
                return found
        return None

    def _build_kind(self, kind: Kind, constraints: list[Constraint]) -> Found | None:
        if kind in ONLY_VALUE:
            return Found(ONLY_VALUE[kind])
        if kind in Kind.NUMBER:
            return build_number(kind, constraints, self)
        build = {Kind.STRING: build_string, Kind.ARRAY: build_array, Kind.OBJECT: build_object}[kind]
        return build(constraints, self)

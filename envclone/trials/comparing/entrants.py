"""A candidate's trials so far, and what they add up to."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from statistics import median

from envclone.trials.comparing.fitness import Fitness
from envclone.trials.measures import NEVER_CAME, Value
from envclone.trials.result import Verdict, combine

BEST_FIRST = ("held", "inconclusive", "refuted", "invalid")


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a comparison keeps of one trial."""

    verdict: Verdict
    reason: str = ""
    measures: Mapping[str, Value] = field(default_factory=dict)
    is_starved: bool = False
    """The machine could not keep the load up, which says nothing of the candidate."""


@dataclass(eq=False)
class Entrant:
    place: int
    """Among the candidates as they were given. `unchanged` has 0."""
    screened: list[Outcome] = field(default_factory=list)
    confirmed: list[Outcome] = field(default_factory=list)

    @property
    def trials(self) -> int:
        return len(self.screened) + len(self.confirmed)

    @property
    def is_unjudged(self) -> bool:
        return all(outcome.is_starved for outcome in (*self.screened, *self.confirmed))

    @property
    def counted(self) -> list[Outcome]:
        """A trial that ran alone is not averaged with those that shared the machine."""
        outcomes = self.confirmed or self.screened
        return [outcome for outcome in outcomes if not outcome.is_starved] or outcomes

    @property
    def deciding(self) -> Outcome:
        """The trial whose verdict is the candidate's. A refutation stands, however often it held afterwards."""
        refuted = [outcome for outcome in (*self.screened, *self.confirmed) if outcome.verdict == "refuted"]
        worst = combine(outcome.verdict for outcome in self.counted)
        return (refuted or [outcome for outcome in self.counted if outcome.verdict == worst])[-1]

    @property
    def measures(self) -> dict[str, Value]:
        """The median of each."""
        names = dict.fromkeys(name for outcome in self.counted for name in outcome.measures)
        return {name: _middle(outcome.measures.get(name) for outcome in self.counted) for name in names}

    def costs(self, fitness: Fitness | None) -> list[float]:
        costs = (fitness.cost(outcome.measures) for outcome in self.counted) if fitness else ()
        return [cost for cost in costs if cost is not None]

    def rank(self, fitness: Fitness | None) -> tuple[int, bool, float, float, int]:
        """Lower is better: by verdict, finalists first, by how often it held, and by fitness."""
        held = sum(outcome.verdict == "held" for outcome in self.counted) / len(self.counted)
        cost = median(self.costs(fitness) or [math.inf])
        return BEST_FIRST.index(self.deciding.verdict), not self.confirmed, -held, cost, self.place


def edge_over(mine: Outcome, theirs: Outcome, fitness: Fitness | None) -> int:
    """1 if the first of two trials with the same seed is the better, -1 if the second is, and otherwise 0.

    A value that is missing, as `recovery` is when there was none, never helps the first.
    """
    if mine.is_starved or theirs.is_starved:
        return 0
    if mine.verdict != theirs.verdict:
        return 1 if BEST_FIRST.index(mine.verdict) < BEST_FIRST.index(theirs.verdict) else -1
    own, other = (fitness.cost(outcome.measures) if fitness else None for outcome in (mine, theirs))
    if own is None or other is None:
        return 0 if other is None else -1
    return (own < other) - (own > other)


def _middle(values: Iterable[Value]) -> Value:
    known = [math.inf if value == NEVER_CAME else value for value in values if value is not None]
    numbers = [value for value in known if not isinstance(value, str)]
    if not known or len(numbers) < len(known):
        return next((value for value in reversed(known) if value != math.inf), None)
    if (middle := round(median(numbers), 9)) == math.inf:
        return NEVER_CAME
    return int(middle) if all(isinstance(number, int) for number in numbers) and middle == int(middle) else middle

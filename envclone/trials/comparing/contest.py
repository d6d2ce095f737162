"""Which trials a comparison runs, and who wins.

Screening only picks the finalists, so however it errs, it cannot make a lead look real. The evidence is the
confirmation alone: fresh seeds, a size that is fixed beforehand, and a random order within each round.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from random import Random

from envclone.trials.comparing.entrants import BEST_FIRST, Entrant, Outcome, edge_over
from envclone.trials.comparing.fitness import Fitness
from envclone.trials.comparing.significance import ALPHA, holm, sign_test

UNCHANGED = 0
ROUNDS = 10
FEWEST_ROUNDS, MOST_ROUNDS = 8, 1000
"""With fewer, five finalists could not be told apart even by a clean sweep."""
MOST_FINALISTS = 4
"""Beside `unchanged`."""
FEWEST_RESCREENED = 8
SEEDS = 2**31
FEWEST_ERRORS = Fitness("min", "errors")


@dataclass(frozen=True)
class Round:
    """One trial of each of some candidates, all with one seed."""

    name: str
    number: int
    seed: int
    places: tuple[int, ...]
    """In the order in which to run them."""
    is_confirming: bool
    """Then each trial must have the machine to itself."""


@dataclass(frozen=True)
class Lead:
    """Of the best finalist over another."""

    over: int
    wins: int
    losses: int
    p: float
    """After Holm's correction."""

    @property
    def is_significant(self) -> bool:
        return self.p <= ALPHA


Play = Callable[[Round], Iterable[tuple[int, Outcome]]]
"""Gives each place with its outcome, but leaves out of the first round those that cannot be tried.

It may raise at any point, and the contest keeps what it has by then.
"""


class Contest:
    def __init__(self, places: Iterable[int], fitness: Fitness | None, seed: int, rounds: int = ROUNDS) -> None:
        self.entrants = {place: Entrant(place) for place in places}
        self.finalists: list[Entrant] = []
        self.winner: Entrant | None = None
        self._fitness, self._seed, self._rounds = fitness, seed, rounds

    def run(self, play: Play) -> None:
        self.finalists = self._screen(play)
        for number in range(1, self._rounds + 1):
            # Giving up when nobody can win makes no false winner. Stopping early for a leader would.
            if not any(self._could_win(each, self._rounds - number + 1) for each in self.finalists):
                return
            self._play(play, self.finalists, number, is_confirming=True)
        leader = next((each for each in self.finalists if self._could_win(each, 0)), None)
        self.winner = None if leader and self.failing_less_than(leader) else leader

    def ranking(self) -> list[Entrant]:
        """Those that have had a trial, best first."""
        tried = self._ranked(each for each in self.entrants.values() if each.trials)
        return sorted(tried, key=lambda each: each is not self.winner)

    def leads(self, leader: Entrant, more_wins: int = 0) -> list[Lead]:
        rivals = [each for each in self.finalists if each is not leader]
        scores = [self._best_score(leader, rival, more_wins) for rival in rivals]
        adjusted = holm([sign_test(*score) for score in scores])
        return [Lead(rival.place, *score, p) for rival, score, p in zip(rivals, scores, adjusted, strict=True)]

    def failing_less_than(self, leader: Entrant) -> list[Entrant]:
        """The rivals over which its lead may be nothing but quick failures."""
        if not (self._fitness and self._fitness.may_reward_failure):
            return []
        rivals = (each for each in self.finalists if each is not leader and each.deciding.verdict == "held")
        return [each for each in rivals if sign_test(*_score(each, leader, FEWEST_ERRORS)) <= ALPHA]

    def _best_score(self, leader: Entrant, rival: Entrant, more_wins: int) -> tuple[int, int]:
        """A rival that is wrong only at times may be the quicker at all others, so verdicts alone can beat it too.

        This second chance adds about 0.1% of false winners: a winner holds in every round, which one that is refuted
        as often as its rival hardly ever does.
        """
        ways = [self._fitness, None] if rival.deciding.verdict == "refuted" else [self._fitness]
        scores = [_score(leader, rival, fitness) for fitness in ways]
        return min(((wins + more_wins, losses) for wins, losses in scores), key=lambda score: sign_test(*score))

    def _could_win(self, entrant: Entrant, rounds_left: int) -> bool:
        verdict = entrant.deciding.verdict
        is_unproven = rounds_left > 0 and all(outcome.is_starved for outcome in entrant.confirmed)
        if verdict == "refuted" or (verdict != "held" and not is_unproven):
            return False
        return all(lead.is_significant for lead in self.leads(entrant, rounds_left))

    def _screen(self, play: Play) -> list[Entrant]:
        """The finalists. None, if no confirmation could name a winner."""
        self._play(play, list(self.entrants.values()), 1)
        field = self.ranking()
        if all(each.place == UNCHANGED for each in field):
            return []
        room, number = max(FEWEST_RESCREENED, len(field) // 8), 1
        while room > MOST_FINALISTS:
            if self._are_tied(field, room):
                return []
            # A trial that says nothing of a candidate is no reason to cut it.
            best = self._best(field, room)
            unjudged = [each for each in field if each.is_unjudged and each not in best]
            field, number = [*best, *unjudged[:room]], number + 1
            self._play(play, field, number)
            field = self._without_clear_losers(field)
            room = min(room, len(field)) // 4
        if self._are_tied(field, 1) or all(each.deciding.verdict in ("refuted", "invalid") for each in field):
            return []
        finalists = self._best(field, MOST_FINALISTS)
        # One that is left alone may have been lucky, so it must still beat somebody.
        others = (each for each in self.ranking() if each not in finalists)
        rivals = sorted(others, key=lambda each: (each.rank(None)[0], each.place != UNCHANGED))
        return [*finalists, *rivals[: max(0, 2 - len(finalists))]]

    def _are_tied(self, field: Sequence[Entrant], most: int) -> bool:
        return self._fitness is None and sum(each.deciding.verdict == "held" for each in field) > most

    def _best(self, field: Sequence[Entrant], count: int) -> list[Entrant]:
        """`unchanged` is never cut for lack of room: a winner must be better than doing nothing."""
        ranked = self._ranked(field)
        return [*ranked[:count], *(each for each in ranked[count:] if each.place == UNCHANGED)]

    def _without_clear_losers(self, field: Sequence[Entrant]) -> list[Entrant]:
        leader, *others = self._ranked(field)
        others = [each for each in others if not _always_fared_worse(each, leader)]
        close = [each for each in others[1:] if each.place == UNCHANGED or not self._is_far_behind(each, leader)]
        return [leader, *others[:1], *close]

    def _is_far_behind(self, entrant: Entrant, leader: Entrant) -> bool:
        """Its best value is twice as bad as the leader's worst."""
        own, leading = entrant.costs(self._fitness), leader.costs(self._fitness)
        return bool(own and leading) and min(own) - max(leading) > min(abs(min(own)), abs(max(leading)))

    def _ranked(self, field: Iterable[Entrant]) -> list[Entrant]:
        return sorted(field, key=lambda each: each.rank(self._fitness))

    def _play(self, play: Play, field: Sequence[Entrant], number: int, *, is_confirming: bool = False) -> None:
        name = f"confirmation {number} of {self._rounds}" if is_confirming else f"screening {number}"
        chance = Random(f"{self._seed} {name}")
        seed, places = chance.randrange(SEEDS), sorted(each.place for each in field)
        if is_confirming:
            chance.shuffle(places)
        for place, outcome in play(Round(name, number, seed, tuple(places), is_confirming)):
            entrant = self.entrants[place]
            (entrant.confirmed if is_confirming else entrant.screened).append(outcome)


def _score(entrant: Entrant, rival: Entrant, fitness: Fitness | None) -> tuple[int, int]:
    """The confirming rounds that it won, and those that it lost."""
    edges = [edge_over(*pair, fitness) for pair in zip(entrant.confirmed, rival.confirmed, strict=False)]
    return edges.count(1), edges.count(-1)


def _always_fared_worse(entrant: Entrant, leader: Entrant) -> bool:
    return all(
        not own.is_starved and BEST_FIRST.index(own.verdict) > BEST_FIRST.index(leading.verdict)
        for own, leading in zip(entrant.screened, leader.screened, strict=True)
    )

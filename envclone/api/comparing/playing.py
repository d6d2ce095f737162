"""The trials of a contest's rounds: from an earlier run if it had them, and otherwise from the pool."""

import hashlib
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, replace
from textwrap import shorten

from envclone.api.candidates import Candidate, Candidates, Dropped, Prepared
from envclone.api.comparing.saving import Saved
from envclone.api.pool import Pool
from envclone.clones.making import Progress
from envclone.graph.plan import Edge
from envclone.model.errors import CloneError
from envclone.trials.comparing.contest import Round
from envclone.trials.comparing.entrants import Outcome
from envclone.trials.evidence import CANNOT_KEEP_UP
from envclone.trials.measures import NEVER_CAME
from envclone.trials.result import TrialResult

POLL_SECONDS = 0.1
LONGEST_REASON = 600
TRIES_WHEN_STARVED = 3


class CutShortError(Exception):
    """The budget is spent, or the caller has cancelled."""


@dataclass(frozen=True)
class Terms:
    """What holds for every trial of one comparison."""

    fitness: str
    rounds: int
    edges: Mapping[str, frozenset[Edge]]
    """Those that only the fitness needs counted."""
    ai_measure: str | None
    """The fitness's, if it is one of those of AI systems, which a trial works out only when asked."""
    deadline: float
    cancelled: Callable[[], bool]
    progress: Progress


class Player:
    def __init__(self, field: Sequence[Candidate], maker: Candidates, pool: Pool, saved: Saved, terms: Terms) -> None:
        self.digests = [maker.digest(candidate) for candidate in field]
        self.dropped: dict[int, Dropped] = {}
        self.resumed = 0
        self._field, self._maker, self._pool, self._saved, self._terms = field, maker, pool, saved, terms
        self._identities = list(_numbered(self.digests))
        self._first_failure: CloneError | None = None
        self._had_clone = False
        self._quiet = ExitStack()

    def play(self, round_: Round) -> Iterator[tuple[int, Outcome]]:
        waiting, total = deque[int](), len(round_.places)
        for place in round_.places:
            if outcome := self._saved.take(self._key(round_, place)):
                self.resumed, self._had_clone = self.resumed + 1, True
                yield place, outcome
            else:
                waiting.append(place)
        if round_.is_confirming and round_.number == 1:
            self._quiet.enter_context(self._pool.quiet())
        self._tell(round_, total - len(waiting))
        for done, (place, found) in enumerate(self._outcomes(round_, waiting), total - len(waiting) + 1):
            self._tell(round_, done)
            if found:
                yield place, found
        if self._first_failure and not self._had_clone:
            raise self._first_failure  # With no clone at all, the fault is hardly the candidates'.

    def close(self) -> None:
        self._quiet.close()

    def _tell(self, round_: Round, done: int) -> None:
        total = len(round_.places)
        if round_.is_confirming:
            done, total = done + total * (round_.number - 1), total * self._terms.rounds
        subject, what = ("confirmation", "trials") if round_.is_confirming else (round_.name, "candidates")
        self._terms.progress(subject, f"{done} of {total} {what}", done == total)

    def _outcomes(self, round_: Round, waiting: deque[int]) -> Iterator[tuple[int, Outcome | None]]:
        """Only a few are prepared at a time, so that a thousand take no more room than ten."""
        running: dict[Future[TrialResult], tuple[int, Prepared]] = {}
        most, tries = 1 if round_.is_confirming else self._pool.size + 1, Counter[int]()
        while waiting or running:
            if self._terms.cancelled():
                raise CutShortError("it was cancelled")
            if time.monotonic() >= self._terms.deadline:
                running = {future: each for future, each in running.items() if not future.cancel()}
                if not running:
                    raise CutShortError("the budget ran out")
            elif waiting and len(running) < most:
                place = waiting.popleft()
                prepared = self._maker.prepare(self._field[place])
                if isinstance(prepared, Dropped):
                    yield place, self._drop(round_, place, prepared)
                else:
                    edges = {**self._terms.edges, **prepared.trial.edges}
                    trial = replace(prepared.trial, edges=edges, fitness=self._terms.ai_measure)
                    running[self._pool.submit(prepared.system, trial, round_.seed)] = place, prepared
                continue
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                place, prepared = running.pop(future)
                prepared.release()
                outcome, tries[place] = self._outcome_of(future), tries[place] + 1
                # In screening, the pool has already tried it again alone.
                if outcome.is_starved and round_.is_confirming and tries[place] < TRIES_WHEN_STARVED:
                    waiting.appendleft(place)
                    continue
                if round_.is_confirming or not future.exception():
                    self._saved.add(self._key(round_, place), outcome)
                yield place, outcome

    def _drop(self, round_: Round, place: int, dropped: Dropped) -> Outcome | None:
        if round_.is_confirming or round_.number > 1:
            return Outcome("invalid", dropped.reason)
        self.dropped[place] = dropped
        return None

    def _outcome_of(self, future: Future[TrialResult]) -> Outcome:
        try:
            result = future.result()
        except CloneError as error:
            self._first_failure = self._first_failure or error
            return Outcome("invalid", _abridged(str(error)))
        self._had_clone = True
        is_starved = result.verdict == "invalid" and result.reason.startswith(CANNOT_KEEP_UP)
        unending = {name: NEVER_CAME for name, each in result.observed.items() if each.longer_than is not None}
        return Outcome(result.verdict, _abridged(result.reason), {**result.measures, **unending}, is_starved)

    def _key(self, round_: Round, place: int) -> str:
        """A confirming trial is evidence only against the same rivals, and for the same question."""
        about = [round_.name, self._identities[place], *self._terms.edges, *filter(None, [self._terms.ai_measure])]
        if round_.is_confirming:
            about += [self._terms.fitness, *sorted(self._identities[each] for each in round_.places)]
        return hashlib.sha256(ascii(about).encode()).hexdigest()[:32]


def _abridged(reason: str) -> str:
    """The first line and the last ones, since a log ends with what went wrong."""
    if len(reason) <= LONGEST_REASON:
        return reason
    first, *rest = (shorten(line, LONGEST_REASON // 2, placeholder=" ...") for line in reason.splitlines())
    last: list[str] = []
    while rest and sum(map(len, (first, rest[-1], *last))) <= LONGEST_REASON:
        last.insert(0, rest.pop())
    return "\n".join([first, *["..."] * bool(rest), *last])


def _numbered(digests: Sequence[str]) -> Iterator[str]:
    """Two candidates with the same content each have trials of their own."""
    seen = Counter[str]()
    for digest in digests:
        seen[digest] += 1
        yield f"{digest} {seen[digest]}"

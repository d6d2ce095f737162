"""The trials that a search asks for, run side by side until its time is up."""

import random
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

from envclone.api.cloning import SEEDS
from envclone.api.exploring.permits import Permit
from envclone.api.pool import Pool
from envclone.clones.making import Progress
from envclone.graph.system import System
from envclone.model.errors import CloneError, IncompatibleError, InputError, PolicyError
from envclone.trials.evidence import Evidence
from envclone.trials.exploring.observing import outcome_of, with_faults
from envclone.trials.exploring.search import Search
from envclone.trials.exploring.space import Outcome, Run, Task
from envclone.trials.planning import TrialPlan
from envclone.trials.result import TrialResult

LOOK_EVERY = 0.2
SWEEPING_SHARE = 0.5
"""Of the budget. After that, what broke is followed up before anything new is tried."""
MOST_LOST_CLONES = 3

Version = tuple[System, TrialPlan]


@dataclass(frozen=True)
class _Trial:
    run: Run
    task: Task
    system: System
    evidence: list[Evidence]


class Runner:
    def __init__(self, pool: Pool, version: Version, parent: Version | str | None, permit: Permit) -> None:
        """`parent` may be why it cannot be run."""
        self.tried = 0
        self.evidence: Evidence | None = None
        """Of the latest trial."""
        self._pool, self._version, self._parent, self._permit = pool, version, parent, permit
        self._running: dict[Future[TrialResult], _Trial] = {}
        self._search: Search | None = None
        self._lost_clones = 0

    def clean(self, clock: "Clock") -> Outcome | None:
        """None if time ran out."""
        outcomes: list[Outcome] = []

        def task() -> Task:
            outcomes.append((yield Run(())))
            if outcomes[0].verdict == "invalid":
                outcomes[0] = yield Run(())

        if clock.is_over():
            return None
        self._advance(task(), None, clock)
        while self._running and not clock.is_over():
            self._collect(clock)
        return None if self._running else outcomes[0]

    def search(self, search: Search, clock: "Clock", progress: Progress) -> bool:
        """Whether it came to its end in time."""
        self._search = search
        while not clock.is_over(overtime=search.leads.has_urgent):
            in_overtime = clock.is_over()
            while len(self._running) < self._pool.size and (
                task := search.leads.next_task(urgent_only=True)
                if in_overtime
                else search.next_task(hurry=clock.is_late())
            ):
                self._advance(task, None, clock)
            if not self._running:
                return not in_overtime
            found = sum(lead.state == "confirmed" for lead in search.leads.all)
            left = "{}:{:02}".format(*divmod(round(clock.left()), 60))
            progress("explore", f"{self.tried} tried, {found} confirmed, {left} left", False)
            self._collect(clock)
        return False

    def _advance(self, task: Task, outcome: Outcome | None, clock: "Clock") -> None:
        while True:
            try:
                run = task.send(outcome) if outcome else next(task)
            except StopIteration:
                return
            if (outcome := self._start(run, task, clock.seed())) is None:
                return

    def _start(self, run: Run, task: Task, seed: int) -> Outcome | None:
        """The outcome, if it is known without a trial."""
        version = self._parent if run.on_parent else self._version
        if not isinstance(version, tuple):
            return Outcome("invalid", version or "")
        try:
            plan = with_faults(version[1], run.faults)
        except ValueError as error:
            return Outcome("invalid", str(error), missed=True)
        if not run.on_parent:
            self._permit.announce(run.faults)
        trial = _Trial(run, task, plan.constellation, [])
        self._running[self._pool.submit(version[0], plan, seed, observe=trial.evidence.append)] = trial
        return None

    def _collect(self, clock: "Clock") -> None:
        done, _ = wait(self._running, min(LOOK_EVERY, clock.left()), FIRST_COMPLETED)
        for future in [future for future in self._running if future in done]:
            trial = self._running.pop(future)
            outcome = self._outcome(future, trial)
            if self._search:
                self._search.note(trial.run, outcome)
            self._advance(trial.task, outcome, clock)

    def _outcome(self, future: Future[TrialResult], trial: _Trial) -> Outcome:
        try:
            result = future.result()
        except (CloneError, IncompatibleError, InputError, PolicyError) as error:
            if not self._search or not self._is_bearable(error, trial.run):
                raise
            return Outcome("invalid", str(error))
        self.tried, self._lost_clones = self.tried + 1, 0
        self.evidence = trial.evidence[-1] if trial.evidence else None
        return outcome_of(result, self.evidence, trial.system)

    def _is_bearable(self, error: CloneError | IncompatibleError | InputError | PolicyError, run: Run) -> bool:
        """Whether it concerns only this trial."""
        if isinstance(error, PolicyError):
            return all(problem.code in ("is-red", "over-limit") for problem in error.problems)
        if run.on_parent:
            self._parent = f"it cannot be run: {error}"
            return True
        self._lost_clones += 1
        return isinstance(error, CloneError) and self._lost_clones < MOST_LOST_CLONES


class Clock:
    """One experiment's share of the budget, and the seeds of its trials. The rest of the budget is its overtime."""

    def __init__(self, seconds: float, share: float, seed: int, cancelled: Callable[[], bool]) -> None:
        self._seconds, self._share, self._began, self._cancelled = seconds, share, time.monotonic(), cancelled
        self._random = random.Random(seed)

    def left(self) -> float:
        """Of the whole budget."""
        return max(0.0, self._began + self._seconds - time.monotonic())

    def is_over(self, *, overtime: bool = False) -> bool:
        return self._has_used(1.0 if overtime else self._share) or self._cancelled()

    def is_late(self) -> bool:
        return self._has_used(self._share * SWEEPING_SHARE)

    def _has_used(self, share: float) -> bool:
        return time.monotonic() - self._began >= self._seconds * share

    def seed(self) -> int:
        return self._random.randrange(SEEDS)

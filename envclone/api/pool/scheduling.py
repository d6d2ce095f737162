"""Which worker runs which trial, and when one must run alone."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace

from envclone.api.consent import NO_CONSENT, Consent
from envclone.api.halts import watch_for_halt
from envclone.api.pool.admission import Admission
from envclone.api.pool.crowding import may_be_starved
from envclone.api.pool.messages import Answer, Job
from envclone.api.pool.worker import Worker
from envclone.clones.making import Progress
from envclone.clones.owner import current_owner
from envclone.clones.scratch import scratch_folder
from envclone.graph.system import System
from envclone.ledger.halts import HaltedError, HaltWatch, refuse_if_held
from envclone.ledger.searches import note_search
from envclone.model.errors import InputError
from envclone.runtimes.process.identity import identify_self
from envclone.trials.evidence import Evidence
from envclone.trials.planning import TrialPlan, unset_variables
from envclone.trials.result import TrialResult

IN_WORKING_TREE = "its command runs in your working tree, and meets a candidate's code only through the clone's ports"


@dataclass
class _Task:
    job: Job
    future: Future[TrialResult] = field(default_factory=Future)
    observe: Callable[[Evidence], None] | None = None
    is_alone: bool = False


@dataclass(eq=False)
class _Lane:
    """One thread, with the worker that it waits on."""

    worker: Worker | None = None
    is_busy: bool = False
    is_disturbed: bool = False
    """Another lane has been busy since this one began its task."""
    prestart: Job | None = None


class Pool:
    """Runs up to `size` trials at a time. Leaving its `with` block stops them all, and removes every clone."""

    def __init__(
        self,
        size: int,
        consent: Consent = NO_CONSENT,
        *,
        cleared: bool = False,
        owner: str | None = None,
        progress: Progress = lambda subject, text, done: None,
    ) -> None:
        """`cleared` says that the caller has seen to the ladder, preflight, codes and notice. `progress` is theirs."""
        self.size, self._owner = max(1, size), owner or current_owner()
        self._watch: HaltWatch = watch_for_halt("the experiment")
        self._admission = Admission(consent, progress, is_cleared=cleared)
        self._changed, self._queue = threading.Condition(), deque[_Task]()
        self._lanes = [_Lane() for _ in range(self.size)]
        self._is_closed = self._is_taken = self._has_tried = False
        self._quiet, self._progress = 0, progress
        self._note: ExitStack | None = None
        self._threads = [threading.Thread(target=self._serve, args=(lane,), daemon=True) for lane in self._lanes]
        for thread in self._threads:
            thread.start()

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *error: object) -> None:
        self.cancel()
        for thread in self._threads:
            thread.join()
        if self._note:
            self._note.close()
        if not self._has_tried:
            self._admission.refund()

    def submit(
        self,
        system: System,
        trial: TrialPlan,
        seed: int,
        record: bool = False,
        observe: Callable[[Evidence], None] | None = None,
    ) -> Future[TrialResult]:
        """Queue a trial. The first of an experiment passes the policy here, so this may ask, or raise PolicyError.

        The future raises CloneError if the clone does not come up, HaltedError after a halt, PolicyError in a
        blackout, and CancelledError after `cancel`. With `record` it is journalled, unless it is a candidate's.
        `observe` is called, in another thread, before the future resolves.
        """
        if unset := list(unset_variables(trial, os.environ)):
            raise InputError(*unset)
        trial = replace(trial, approver=self._admission.clear(trial))
        job = Job("trial", system, trial, seed, self._watch, record and not trial.change, observe is not None)
        # What is journalled cannot be taken back and tried again, so it has the machine to itself from the start.
        task = _Task(job, observe=observe, is_alone=job.record)
        with self._changed:
            if not (self._note or self._is_closed or job.record):
                self._begin(trial)
            self._queue.append(task)
            if self._is_closed:
                self._drop_queue()
            self._changed.notify_all()
        return task.future

    @contextmanager
    def quiet(self) -> Iterator[None]:
        """For measuring: trials run one at a time, and no other clone of the pool exists. Waits for those under way."""
        with self._changed:
            self._quiet += 1
            self._changed.notify_all()
        try:
            with self._changed:
                self._changed.wait_for(lambda: self._is_closed or not any(lane.is_busy for lane in self._lanes))
            yield
        finally:
            with self._changed:
                self._quiet -= 1
                self._changed.notify_all()

    def cancel(self) -> None:
        """Stop every trial, queued or running, for good. Any thread may call it, and it does not wait."""
        with self._changed:
            self._is_closed = True
            self._drop_queue()
            for lane in self._lanes:
                if lane.worker:
                    lane.worker.hang_up()
            self._changed.notify_all()

    def _begin(self, trial: TrialPlan) -> None:
        self._note, experiment = ExitStack(), trial.experiment
        folder = self._note.enter_context(scratch_folder(self._watch.home))
        with suppress(OSError):  # A halt stops it in any case.
            note_search(folder, str(trial.constellation.definition.project), experiment.origin.file, identify_self())
        if trial.change and experiment.workload.command and not experiment.workload.service:
            self._progress("workload", IN_WORKING_TREE, True)

    def _drop_queue(self) -> None:
        while self._queue:
            future = self._queue.popleft().future
            if future.cancel():
                future.set_running_or_notify_cancel()  # Or `wait` would not hear of it.
            else:
                future.set_exception(CancelledError())

    def _serve(self, lane: _Lane) -> None:
        while work := self._next(lane):
            try:
                work()
            finally:
                with self._changed:
                    lane.is_busy = self._is_taken = False
                    self._changed.notify_all()
            del work  # An idle lane keeps no candidate in memory.
        self._dismiss(lane)

    def _next(self, lane: _Lane) -> Callable[[], None] | None:
        with self._changed:
            while not self._is_closed:
                if work := self._choose(lane):
                    lane.is_busy = True
                    busy = [each for each in self._lanes if each.is_busy]
                    for each in busy:
                        each.is_disturbed = len(busy) > 1
                    self._changed.notify_all()
                    return work
                self._changed.wait()
        return None

    def _choose(self, lane: _Lane) -> Callable[[], None] | None:
        first, *others = self._lanes
        if self._is_taken:
            return None
        if self._quiet and lane is not first:
            return (lambda: self._dismiss(lane)) if lane.worker else None
        if self._quiet and any(other.is_busy or other.worker for other in others):
            return None
        if not self._queue:
            job, lane.prestart = None if self._quiet else lane.prestart, None
            return (lambda: self._prestart(lane, job)) if job else None
        # The earliest idle lane is the likeliest to have a clone.
        if lane is not next(each for each in self._lanes if not each.is_busy):
            return None
        if self._queue[0].is_alone and any(each.is_busy for each in self._lanes):
            return None
        task = self._queue.popleft()
        self._is_taken, lane.prestart = task.is_alone, None
        return lambda: self._run(lane, task)

    def _run(self, lane: _Lane, task: _Task) -> None:
        job, future = task.job, task.future
        if not future.running() and not future.set_running_or_notify_cancel():
            return
        try:
            self._admission.check(job.trial)
            answer = self._ask(lane, job)
            if answer.result is None:
                raise answer.error or CancelledError()
            if lane.is_disturbed and _is_doubtful(answer, job):
                self._again_alone(task)
                return
            if task.observe and answer.evidence:
                task.observe(answer.evidence)
        except Exception as error:
            future.set_exception(CancelledError() if self._is_closed else error)
        else:
            lane.prestart = replace(job, kind="prestart") if answer.is_repeat and not job.trial.change else None
            future.set_result(answer.result)

    def _again_alone(self, task: _Task) -> None:
        with self._changed:
            self._queue.appendleft(replace(task, is_alone=True))
            if self._is_closed:
                self._drop_queue()

    def _prestart(self, lane: _Lane, job: Job) -> None:
        with suppress(Exception):  # The trial that needs this clone will meet the same error.
            self._ask(lane, job)

    def _ask(self, lane: _Lane, job: Job) -> Answer:
        if halt := self._watch.halt():
            raise HaltedError(f"{job.trial.experiment.origin.file} was not tried: trials were {halt}")
        refuse_if_held(self._watch.home)
        if lane.worker and not lane.worker.is_alive:
            self._dismiss(lane)
        with self._changed:
            if self._is_closed:
                raise CancelledError
            worker = lane.worker = lane.worker or Worker(self._watch.home, self._owner)
        answer = None
        try:
            answer = worker.ask(job)
        finally:
            if answer is None or answer.had_clone:
                self._has_tried = True
        return answer

    def _dismiss(self, lane: _Lane) -> None:
        if lane.worker:
            lane.worker.end()
        lane.worker = lane.prestart = None


def _is_doubtful(answer: Answer, job: Job) -> bool:
    measures = {each.text: each.name for each in job.trial.experiment.expect}
    return answer.result is not None and may_be_starved(answer.result, measures, was_crowded=answer.was_crowded)

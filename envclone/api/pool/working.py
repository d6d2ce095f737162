"""A pool's worker. Each load generator has a process of its own, since in one they would wait for each other."""

import queue
import signal
import socket
import sys
import threading
import traceback
from contextlib import ExitStack, suppress
from dataclasses import replace

from envclone.api.checking import cautions
from envclone.api.cloning import CloneOptions, plan_admitted
from envclone.api.envers import unused_replacements
from envclone.api.pool.crowding import watching_load
from envclone.api.pool.messages import Answer, Job, encode
from envclone.api.pool.slot import Slot
from envclone.api.safeguards.passage import Passage
from envclone.api.safeguards.subjects import trial_subject
from envclone.clones import channel
from envclone.clones.live import LiveClone
from envclone.graph.edge_profiles import background_rules
from envclone.graph.plan import Plan
from envclone.graph.schemas import Schemas
from envclone.ledger.home import Home
from envclone.model.errors import EnvcloneError
from envclone.trials.conducting import Clones
from envclone.trials.evidence import Evidence
from envclone.trials.traffic.duties import Duties
from envclone.trials.trial import run_trial, run_unrecorded


class Bench:
    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self._last: Plan | None = None
        self._had_clone = False

    def answer(self, job: Job) -> Answer:
        try:
            plan, duties = _planned(job)
            if job.kind == "prestart":
                self._slot.prestart(plan)
                return Answer()
            return self._try(job, plan, duties)
        except EnvcloneError as error:
            return Answer(error=error, had_clone=self._had_clone)
        except Exception:
            return Answer(error=RuntimeError(f"in a worker of the pool:\n{traceback.format_exc()}"))

    def _try(self, job: Job, plan: Plan, duties: Duties) -> Answer:
        trial, crowded, seen = job.trial, threading.Event(), list[Evidence]()
        passage = Passage(trial_subject(trial), trial.constellation.definition.settings, plan.project)
        is_repeat, self._last = plan == self._last, plan
        with ExitStack() as watching:

            def take() -> LiveClone:
                clone = passage.guard(lambda: self._slot.take(plan))
                self._had_clone = True
                watching.enter_context(watching_load(crowded))
                return clone

            def take_control() -> LiveClone:
                clone = self._slot.take(plan)
                watching.enter_context(watching_load(crowded))
                return clone

            result = (run_trial if job.record else run_unrecorded)(
                trial,
                duties,
                Clones(take, take_control, lambda clone: watching.close()),
                job.seed,
                lambda subject, text, done: None,
                [*unused_replacements(job.system, trial.constellation), *cautions(trial.constellation)],
                job.watch,
                seen.append,
            )
        return Answer(result, None, seen[0] if seen and job.wants_evidence else None, crowded.is_set(), is_repeat)


def _planned(job: Job) -> tuple[Plan, Duties]:
    trial = job.trial
    schemas = Schemas(trial.constellation)
    plan = trial.change.clone if trial.change else plan_admitted(job.system, schemas, CloneOptions())
    duties, background = Duties(schemas), background_rules(trial.profile, trial.constellation, job.seed)
    plan = replace(plan, recorded=duties.recorded, is_trial=True, halt_mark=job.watch.mark, background=background)
    return plan, duties


def _listen(pool: socket.socket, jobs: "queue.SimpleQueue[Job]") -> None:
    """When the pool hangs up or dies, whatever the worker is doing ends as by Ctrl-C."""
    try:
        with suppress(EOFError):
            while True:
                jobs.put(channel.receive(pool))
    finally:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def main() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    pool, jobs = socket.socket(fileno=int(sys.argv[1])), queue.SimpleQueue[Job]()
    pool.set_inheritable(False)
    slot = Slot(Home.of_user(), *sys.argv[2:])
    bench = Bench(slot)
    try:
        with suppress(KeyboardInterrupt, ConnectionError):
            threading.Thread(target=_listen, args=(pool, jobs), daemon=True).start()
            while True:
                pool.sendall(encode(bench.answer(jobs.get())))
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        slot.empty()

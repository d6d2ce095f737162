"""The kill switch. It asks all keepers at once, and removes the clone of one that has faults and does not answer."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from envclone.clones import channel
from envclone.clones.outside_faults import is_for_trial, open_faults
from envclone.ledger.clones import CloneLedger, CloneRecord
from envclone.ledger.halts import HaltWatch, hold, mark_halt
from envclone.ledger.home import Home
from envclone.ledger.searches import noted_searches
from envclone.ledger.unfinished import close_trial, unfinished_trials
from envclone.model.errors import CloneError, EnvcloneError, Problem
from envclone.runtimes.process.identity import is_running, send_signal

ANSWER_SECONDS = 20.0
"""For a keeper that has faults. Its clone is removed after that, so a busy machine must never take as long."""
IDLE_ANSWER_SECONDS = 2.0
"""For one that has none. Its clone stays in any case."""
TRIAL_ANSWER_SECONDS = 0.5
"""For a trial's. Its clone goes in any case, and the keeper can still undo faults while it does."""
HEAL_SECONDS = 30.0
"""For an `undo` command to run, or a container to start."""
TRIAL_HEAL_SECONDS = 3.0
UNMARKED = "trials that are about to begin could not be told"


@dataclass
class Halt:
    lifted: list[dict[str, str]] = field(default_factory=list)
    trials: list[dict[str, str | None]] = field(default_factory=list)
    """A whole comparison or search is one, with no id."""
    removed: list[dict[str, str]] = field(default_factory=list)
    """Clones that would have lived on, had their keepers answered."""
    problems: list[Problem] = field(default_factory=list)


def halt_everything(home: Home, *, then_hold: bool) -> Halt:
    """Whatever fails, the rest is still done."""
    halt, watch = Halt(), HaltWatch.from_now(home)
    if not then_hold and not home.path.is_dir():
        return halt
    if then_hold:
        with _noting(halt, "the hold could not be written"):
            home.create()
            hold(home)
    with _noting(halt, "searches could not be listed"):  # First, since the mark ends them.
        halt.trials += [
            {"id": None, "experiment": experiment, "project": project}
            for project, experiment, runner in noted_searches(home)
            if is_running(runner)
        ]
    with _noting(halt, UNMARKED):
        mark_halt(home)
    jobs, trials = _jobs(halt, home), []
    with _noting(halt, "the journal could not be read"):
        trials = [trial for trial in unfinished_trials(home) if is_running(trial[-1])]
    with _noting(halt, UNMARKED):
        mark_halt(home)  # Again, for a trial that began since and has just been found.
    threads = [threading.Thread(target=job, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    for trial_id, project, experiment, _ in trials:
        halt.trials.append({"id": trial_id, "experiment": experiment, "project": project})
        with _noting(halt, f"the trial of {experiment} could not be journalled"):
            close_trial(home, trial_id, f"the trial was {watch.halt() or 'halted'}")
    for thread in threads:
        thread.join()
    return halt


def _jobs(halt: Halt, home: Home) -> list[Callable[[], None]]:
    with _noting(halt, "faults were lifted, but no clone could be removed"):
        return [partial(_halt_clone, halt, home, record) for record in CloneLedger(home).all()]
    return [partial(_halt_unlisted, halt, home, path.parent.name) for path in home.clones.glob("*/control")]


def _halt_unlisted(halt: Halt, home: Home, clone_id: str) -> None:
    with _noting(halt, clone_id):
        if silence := _heal(halt, home, clone_id, clone_id):
            raise CloneError(silence)


def _halt_clone(halt: Halt, home: Home, record: CloneRecord) -> None:
    if record.state == "removing":
        return
    with _noting(halt, record.name):
        send_signal(record.keeper, signal.SIGCONT)  # One that was stopped can do as it is told.
        if is_for_trial(home, record.id):
            try:
                if record.state == "running":
                    _lift(halt, home, record.id, record.name, TRIAL_ANSWER_SECONDS, is_trial=True)
            finally:
                _remove(home, record)
        elif record.state == "running" and (silence := _heal(halt, home, record.id, record.name)):
            _remove(home, record)
            halt.removed.append({"clone": record.name, "project": record.project, "reason": silence})


def _heal(halt: Halt, home: Home, clone_id: str, name: str) -> str | None:
    """Returns why its keeper is of no use, but only if the clone may still have a fault."""
    ask = partial(_lift, halt, home, clone_id, name, is_trial=False)
    # One with no fault is asked too, since it may be adding one just now.
    if open_faults(home, clone_id) == 0 and (not ask(IDLE_ANSWER_SECONDS) or open_faults(home, clone_id) == 0):
        return None
    silence = ask(ANSWER_SECONDS)
    return None if open_faults(home, clone_id) == 0 else silence


def _lift(halt: Halt, home: Home, clone_id: str, name: str, patience: float, *, is_trial: bool) -> str | None:
    """Returns why its keeper gave no answer."""
    control, seconds = home.folder_of(clone_id).control_socket, TRIAL_HEAL_SECONDS if is_trial else HEAL_SECONDS
    faults, flaws, silence = [], {}, None
    try:
        if faults := _ask(control, "halt", (), patience):
            flaws = _ask(control, "unlifted", ([id for id, _, _ in faults], seconds), seconds + patience)
    except TimeoutError:
        silence = "its keeper did not answer"
    except (OSError, EOFError):
        silence = "its keeper had ended, or could not be reached"
    for id, kind, target in faults:
        if id in flaws:
            remedy = "" if is_trial else f", and then run `envclone fault rm {name} {id}`; or remove the clone"
            halt.problems.append(Problem(CloneError.code, f"{name}: {flaws[id]}; undo it by hand{remedy}"))
        elif is_trial or not silence:
            halt.lifted.append({"clone": name, "id": id, "kind": kind, "target": target})
    return silence


def _remove(home: Home, record: CloneRecord) -> None:
    send_signal(record.keeper, signal.SIGTERM)  # Before the import, which takes a while.
    from envclone.clones.registry import Registry

    Registry(home).remove(record)


def _ask(control: Path, operation: str, arguments: tuple[object, ...], patience: float) -> Any:
    if isinstance(answer := channel.ask(control, operation, arguments, patience), EnvcloneError):
        raise answer
    return answer


@contextmanager
def _noting(halt: Halt, subject: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = str(error) if isinstance(error, EnvcloneError) else getattr(error, "strerror", None) or repr(error)
        halt.problems.append(Problem(CloneError.code, f"{subject}: {cause}"))

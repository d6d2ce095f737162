"""The clones that one trial takes, in turn, and what is gathered from each. No two of them exist at once."""

import asyncio
import shutil
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from envclone.clones.live import LiveClone
from envclone.clones.making import Progress
from envclone.graph.observed import undeclared
from envclone.model.errors import CloneError
from envclone.model.observe_needs import needs_of
from envclone.trials.ai_verdicts.measuring import settle
from envclone.trials.details.gathering import gather_details
from envclone.trials.evidence import Evidence
from envclone.trials.exercise import Exercise
from envclone.trials.halting import while_running
from envclone.trials.observing.control import control_flaw, control_warnings
from envclone.trials.observing.run import Run
from envclone.trials.planning import TrialPlan
from envclone.trials.traffic.collection import Collection
from envclone.trials.traffic.duties import Duties


@dataclass(frozen=True)
class Clones:
    """Where a trial's clones come from. Their hubs must be recording what the trial's duties call for."""

    make: Callable[[], LiveClone]
    make_control: Callable[[], LiveClone]
    """For one that will get no faults."""
    release: Callable[[LiveClone], None] = LiveClone.remove


@dataclass(frozen=True)
class Conductor:
    plan: TrialPlan
    duties: Duties
    clones: Clones
    seed: int
    progress: Progress
    on_clone: Callable[[LiveClone], None]
    is_recorded: bool

    def gather(self) -> Evidence:
        """The control comes first, so that `abort_when` can compare with it."""
        if not needs_of(self.plan.experiment.observe, self.plan.wanted).control:
            return self._faulted(None)
        control = self._control()
        if control.invalid:
            return Evidence(invalid=control.invalid, warnings=control.warnings, details=control.details)
        evidence = self._faulted(control.run)
        evidence.warnings += control_warnings(control)
        return evidence

    def _control(self) -> Evidence:
        def progress(subject: str, text: str, done: bool) -> None:
            self.progress(f"control {subject}", text, done)

        self.progress("control", "the same items run first in a clone with no faults", True)
        with self._clone(self.clones.make_control) as clone:
            exercise = Exercise(self.plan, clone, self.seed, progress, publishes=self.is_recorded, is_control=True)
            control = _run(while_running(clone, exercise.run()))
            control.invalid = control_flaw(self.plan.experiment, control)
            if control.invalid and self.is_recorded:
                control.details = gather_details(self.plan, control, clone, clone.calls())
        return control

    def _faulted(self, control: Run | None) -> Evidence:
        with self._clone(self.clones.make) as clone:
            evidence = self._evidence_from(clone, control)
        if control is None and self._command_broke_under_faults(evidence):
            evidence.invalid = self._baseline_flaw_of_command()
        return evidence

    def _evidence_from(self, clone: LiveClone, control: Run | None) -> Evidence:
        plan, duties = self.plan, self.duties
        exercise = Exercise(plan, clone, self.seed, self.progress, publishes=self.is_recorded)
        exercise.evidence.control = control
        collection = Collection(plan, duties, clone)
        with collection.keeping_up():
            evidence = _run(while_running(clone, exercise.run()))
        if duties.recorded:
            self.progress("traffic", "running", False)
        calls = clone.calls()
        found = evidence.traffic = collection.finish(calls)
        evidence.undeclared = undeclared(calls, plan.constellation)
        settle(plan, evidence)
        if self.is_recorded:
            evidence.details = gather_details(plan, evidence, clone, calls)
        if duties.recorded:
            self.progress("traffic", f"{found.validated} validated, {found.violating} broke a schema", True)
        return evidence

    @contextmanager
    def _clone(self, make: Callable[[], LiveClone]) -> Iterator[LiveClone]:
        clone = make()
        try:
            self.on_clone(clone)
            _copy_project(self.plan, clone)
            yield clone
        finally:
            self.clones.release(clone)

    def _has_broken_exit(self, evidence: Evidence) -> bool:
        code, expectations = evidence.values.get("exit"), self.plan.experiment.expect
        return code is not None and any(each.name == "exit" and not each.met_by(code) for each in expectations)

    def _command_broke_under_faults(self, evidence: Evidence) -> bool:
        failed = bool(evidence.values.get("exit")) and self._has_broken_exit(evidence)
        has_fired = all(state.fired for state in evidence.faults)
        return failed and bool(self.plan.faults) and not evidence.invalid and has_fired

    def _baseline_flaw_of_command(self) -> str | None:
        """It may be long and change the data, so it is run only when needed, in another clone."""
        self.progress("baseline", "the command failed, so it runs again with no faults", True)
        with self._clone(self.clones.make) as clone:
            exercise = Exercise(self.plan, clone, self.seed, self.progress, publishes=False, is_control=True)
            control = _run(while_running(clone, exercise.run()))
        if self._has_broken_exit(control):
            return f"the baseline fails too: with no faults, the command {control.command_ending}"
        return control.invalid


def _copy_project(plan: TrialPlan, clone: LiveClone) -> None:
    """The commands of a commit's experiment run in that commit's files, and must not write to the cache."""
    copies = clone.folder.project.with_name("commit")
    if clone.folder.project.is_symlink():  # From an earlier trial in this clone.
        clone.folder.project.unlink()
        shutil.rmtree(copies, ignore_errors=True)
    if (at := plan.constellation.definition.at) and plan.has_host_commands:
        try:
            copy = copies / at.top.name
            shutil.copytree(at.top, copy, symlinks=True)
            clone.folder.project.symlink_to(copy / at.root.relative_to(at.top))
        except OSError as error:
            raise CloneError(f"the files of {at.ref} could not be copied: {error}") from None


def _run(exercise: Coroutine[Any, Any, Evidence]) -> Evidence:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # The caller has an event loop of its own, as a notebook does.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, exercise).result()
    return asyncio.run(exercise)

"""A whole trial: clone, exercise, destroy, judge, journal."""

import asyncio
import os
import shlex
import shutil
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from envclone.clones.live import LiveClone
from envclone.clones.making import Progress
from envclone.graph.observed import undeclared
from envclone.ledger.journal import Journal
from envclone.model.errors import CloneError, Problem
from envclone.model.expectation import VIOLATIONS
from envclone.runtimes.process.identity import identify_self
from envclone.runtimes.process.source import head_commit
from envclone.trials.evidence import Evidence, conclude
from envclone.trials.exercise import Exercise
from envclone.trials.foresight import foreseen
from envclone.trials.planning import TrialPlan
from envclone.trials.result import FaultResult, TrialResult, to_record
from envclone.trials.traffic.collection import Collection
from envclone.trials.traffic.duties import Duties

SHOWN_FAILURES = 5


def run_trial(
    plan: TrialPlan,
    duties: Duties,
    make_clone: Callable[[], LiveClone],
    seed: int,
    progress: Progress,
    warnings: list[Problem],
) -> TrialResult:
    """The hub of the clone must be recording what `duties` call for."""
    started = time.time()
    clone = make_clone()
    journal, result = Journal(clone.home, clone.record.project), _unfinished(plan, clone, seed, started, warnings)
    try:
        try:
            journal.write(to_record(result), started, runner=identify_self())
            evidence = _gather(plan, duties, clone, seed, progress)
        finally:
            clone.remove()
        if _command_broke_under_faults(plan, evidence):
            evidence.invalid = _control_flaw(plan, make_clone, seed, progress)
    except BaseException as error:
        reason = str(error) if isinstance(error, CloneError) else result.reason
        with suppress(CloneError):
            journal.write(to_record(replace(result, reason=reason)), started)
        raise
    conclusion = conclude(plan, evidence)
    fired = [state.fired for state in evidence.faults] or [0] * len(plan.faults)
    traffic_warnings = evidence.traffic.warnings(is_expected=plan.experiment.expects(VIOLATIONS))
    result = replace(
        result,
        verdict=conclusion.verdict,
        reason=conclusion.reason,
        seconds=round(time.time() - started, 3),
        measures=conclusion.measures,
        expectations=conclusion.expectations,
        faults=tuple(replace(fault, fired=count) for fault, count in zip(result.faults, fired, strict=True)),
        failures=dict(evidence.samples.reasons.most_common(SHOWN_FAILURES)),
        warnings=(*result.warnings, *evidence.warnings, *conclusion.warnings, *traffic_warnings),
        validated=evidence.traffic.validated,
        violations=evidence.traffic.violations,
        undeclared_edges=tuple(evidence.undeclared),
    )
    journal.write(to_record(result), started)
    return result


def _gather(plan: TrialPlan, duties: Duties, clone: LiveClone, seed: int, progress: Progress) -> Evidence:
    _copy_project(plan, clone)
    collection = Collection(plan, duties, clone)
    with collection.keeping_up():
        evidence = _run(Exercise(plan, clone, seed, progress).run())
    if duties.recorded:
        progress("traffic", "running", False)
    calls = clone.calls()
    found = evidence.traffic = collection.finish(calls)
    evidence.undeclared = undeclared(calls, plan.constellation)
    if duties.recorded:
        progress("traffic", f"{found.validated} validated, {found.violating} broke a schema", True)
    return evidence


def _copy_project(plan: TrialPlan, clone: LiveClone) -> None:
    """The commands of a commit's experiment run in that commit's files, and must not write to the cache."""
    if (at := plan.constellation.definition.at) and plan.has_host_commands:
        try:
            copy = clone.folder.project.with_name("commit") / at.top.name
            shutil.copytree(at.top, copy, symlinks=True)
            clone.folder.project.symlink_to(copy / at.root.relative_to(at.top))
        except OSError as error:
            raise CloneError(f"the files of {at.ref} could not be copied: {error}") from None


def _unfinished(plan: TrialPlan, clone: LiveClone, seed: int, started: float, warnings: list[Problem]) -> TrialResult:
    """What the journal says if the trial gets no further."""
    experiment, definition = plan.experiment, plan.constellation.definition
    replaced = [word for pair in definition.choices.replaced.items() for word in ("--with", "@".join(pair))]
    return TrialResult(
        id=os.urandom(5).hex(),
        experiment=experiment.origin.file,
        hypothesis=experiment.hypothesis,
        verdict="invalid",
        reason="the trial was halted before it had a verdict",
        seed=seed,
        sealed=clone.record.sealed,
        started=datetime.fromtimestamp(started, UTC).isoformat(timespec="seconds"),
        rerun=shlex.join(["envclone", "trial", experiment.origin.file, "--seed", str(seed), *replaced]),
        owner=experiment.owner,
        faults=tuple(FaultResult(fault.kind, fault.target, 0) for fault in plan.faults),
        warnings=tuple(map(str, (*warnings, *foreseen(plan)))),
        runtime=clone.record.runtime,
        commit=definition.at.commit if definition.at else head_commit(definition.project),
        services={
            name: {key: value for key, value in about.items() if key != "endpoints"}
            for name, about in clone.record.services.items()
        },
        replaced=definition.choices.replaced,
        refs=definition.choices.commits,
    )


def _broken_exit(plan: TrialPlan, evidence: Evidence) -> bool:
    code = evidence.values.get("exit")
    return code is not None and any(e.name == "exit" and not e.met_by(code) for e in plan.experiment.expect)


def _command_broke_under_faults(plan: TrialPlan, evidence: Evidence) -> bool:
    failed = bool(evidence.values.get("exit")) and _broken_exit(plan, evidence)
    return failed and bool(plan.faults) and not evidence.invalid and all(state.fired for state in evidence.faults)


def _control_flaw(plan: TrialPlan, make_clone: Callable[[], LiveClone], seed: int, progress: Progress) -> str | None:
    """A command's baseline. It may be long and change the data, so it is run only when needed, in another clone."""
    progress("baseline", "the command failed, so it runs again with no faults", True)
    clone = make_clone()
    try:
        _copy_project(plan, clone)
        control = _run(Exercise(plan, clone, seed, progress).run(control=True))
    finally:
        clone.remove()
    if _broken_exit(plan, control):
        return f"the baseline fails too: with no faults, the command {control.command_ending}"
    return control.invalid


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

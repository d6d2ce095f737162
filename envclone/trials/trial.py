"""A whole trial: clone, exercise, destroy, judge, journal."""

import os
import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from envclone.clones.live import LiveClone
from envclone.clones.making import Progress
from envclone.graph.colours import faulted
from envclone.ledger.halts import HaltWatch
from envclone.ledger.journal import Journal
from envclone.ledger.unfinished import withdraw_trial
from envclone.load.git import head_commit
from envclone.model.errors import CloneError, Problem
from envclone.model.expectation import VIOLATIONS
from envclone.runtimes.process.identity import identify_self
from envclone.trials.conducting import Clones, Conductor
from envclone.trials.details.gathering import keep_details
from envclone.trials.evidence import Evidence, conclude
from envclone.trials.foresight import foreseen
from envclone.trials.knowledge.mentions import with_findings
from envclone.trials.knowledge.stamp import stamp
from envclone.trials.planning import TrialPlan
from envclone.trials.result import FaultResult, TrialResult, to_record
from envclone.trials.stand_ins import stand_ins
from envclone.trials.traffic.duties import Duties

SHOWN_FAILURES = 5


def run_trial(
    plan: TrialPlan,
    duties: Duties,
    clones: Clones,
    seed: int,
    progress: Progress,
    warnings: list[Problem],
    watch: HaltWatch,
    observe: Callable[[Evidence], None] = lambda evidence: None,
) -> TrialResult:
    started, stamped = time.time(), stamp(plan)
    journal, had_clone = Journal(watch.home, str(plan.constellation.definition.project)), False
    result = replace(_unfinished(plan, seed, started, warnings), **stamped)

    def note(clone: LiveClone) -> None:
        nonlocal result, had_clone
        had_clone = True
        result = _held_in(clone, result)
        journal.write(to_record(result), started, runner=identify_self())

    try:
        # Already now, so that a halt finds the trial while its clone is starting.
        watch.home.create()
        journal.write(to_record(result), started, runner=identify_self())
        evidence = Conductor(plan, duties, clones, seed, progress, note, is_recorded=True).gather()
        watch.check()
    except BaseException as error:
        halt, reason = watch.halt(), str(error) if isinstance(error, CloneError) else result.reason
        result = replace(result, reason=f"the trial was {halt}" if halt else reason)
        result = replace(result, seconds=round(time.time() - started, 3))
        with suppress(CloneError):
            if had_clone or halt:
                journal.write(to_record(result), started)
            else:
                withdraw_trial(watch.home, result.id)
        if halt and isinstance(error, Exception):
            return result
        raise
    result = _concluded(result, plan, evidence, started)
    observe(evidence)
    journal.write(to_record(result), started)
    keep_details(watch.home, result.id, evidence.details)
    return with_findings(result, journal, started)


def run_unrecorded(
    plan: TrialPlan,
    duties: Duties,
    clones: Clones,
    seed: int,
    progress: Progress,
    warnings: list[Problem],
    watch: HaltWatch,
    observe: Callable[[Evidence], None],
) -> TrialResult:
    """A trial of a search, which leaves nothing in the journal or the project. A halt raises HaltedError."""
    started = time.time()
    result = _unfinished(plan, seed, started, warnings)

    def note(clone: LiveClone) -> None:
        nonlocal result
        result = _held_in(clone, result)

    try:
        evidence = Conductor(plan, duties, clones, seed, progress, note, is_recorded=False).gather()
    except Exception:
        watch.check()
        raise
    watch.check()
    observe(evidence)
    return _concluded(result, plan, evidence, started)


def _concluded(result: TrialResult, plan: TrialPlan, evidence: Evidence, started: float) -> TrialResult:
    conclusion = conclude(plan, evidence)
    fired = [state.fired for state in evidence.faults] or [0] * len(plan.faults)
    traffic_warnings = evidence.traffic.warnings(is_expected=plan.experiment.expects(VIOLATIONS))
    return replace(
        result,
        verdict=conclusion.verdict,
        reason=conclusion.reason,
        seconds=round(time.time() - started, 3),
        measures=conclusion.measures,
        expectations=conclusion.expectations,
        observed=conclusion.observed,
        faults=tuple(replace(fault, fired=count) for fault, count in zip(result.faults, fired, strict=True)),
        failures=dict(evidence.samples.reasons.most_common(SHOWN_FAILURES)),
        warnings=(*result.warnings, *evidence.warnings, *conclusion.warnings, *traffic_warnings),
        stand_ins=stand_ins(plan, evidence.faults),
        validated=evidence.traffic.validated,
        violations=evidence.traffic.violations,
        undeclared_edges=tuple(evidence.undeclared),
    )


def _held_in(clone: LiveClone, result: TrialResult) -> TrialResult:
    services = {
        name: {key: value for key, value in about.items() if key != "endpoints"}
        for name, about in clone.record.services.items()
    }
    return replace(result, sealed=clone.record.sealed, runtime=clone.record.runtime, services=services)


def _unfinished(plan: TrialPlan, seed: int, started: float, warnings: list[Problem]) -> TrialResult:
    """What the journal says if the trial gets no further."""
    experiment, definition = plan.experiment, plan.constellation.definition
    return TrialResult(
        id=os.urandom(5).hex(),
        experiment=experiment.origin.file,
        hypothesis=experiment.hypothesis,
        verdict="invalid",
        reason="the trial was halted before it had a verdict",
        seed=seed,
        sealed=False,
        started=datetime.fromtimestamp(started, UTC).isoformat(timespec="seconds"),
        rerun=_rerun(plan, seed),
        owner=experiment.owner,
        faults=tuple(FaultResult(fault.kind, fault.target, None) for fault in plan.faults),
        warnings=tuple(map(str, (*warnings, *foreseen(plan)))),
        commit=definition.at.commit if definition.at else head_commit(definition.project),
        replaced=definition.choices.replaced,
        refs=definition.choices.commits,
        severity=plan.severity,
        fault_colour=plan.fault_colour,
        faulted=tuple(faulted(plan.faults)),
        approver=plan.approver,
        stand_ins=stand_ins(plan),
        fork_of=plan.fork_of,
    )


def _rerun(plan: TrialPlan, seed: int) -> str:
    definition, file = plan.constellation.definition, plan.experiment.origin.file
    options = ["--seed", str(seed), *(["--runtime", definition.asked_runtime] if definition.asked_runtime else [])]
    if plan.change:
        return shlex.join(["envclone", "compare", file, *options, "--candidate", plan.change.name])
    options += [word for pair in definition.choices.replaced.items() for word in ("--with", "@".join(pair))]
    return shlex.join(["envclone", "trial", file, *options, *(["--fork", plan.fork_of] if plan.fork_of else [])])

"""Measuring a plan's runs, whole or as far as they have come."""

from collections.abc import Sequence
from dataclasses import replace

from envclone.trials.observing.measured import Measured
from envclone.trials.observing.run import Run
from envclone.trials.planning import TrialPlan

ONLY_AT_END = ("silent_conflict_count", "degradation_curve_shape", "trust_calibration_drift")
"""Part of a run says nothing of these: an alarm may yet name a conflict, and any curve begins as a cliff."""


def measure(
    plan: TrialPlan, names: Sequence[str], run: Run, control: Run | None, *, is_partial: bool
) -> dict[str, Measured]:
    from envclone.trials.observing.catalogue import measure_all

    experiment, about = plan.experiment, (plan.faults, plan.sources, plan.constellation)
    if is_partial and not experiment.workload.command:
        run = _up_to(run, len((control or run).passes))
    is_whole = experiment.window == "all"
    found = measure_all(names, experiment.observe, run, control, *about, whole_run=is_whole, is_partial=is_partial)
    unfinished = Measured(why_not="it needs the whole workload")
    return {name: unfinished if is_partial and name in ONLY_AT_END else each for name, each in found.items()}


def _up_to(run: Run, count: int) -> Run:
    """Its first passes. It ends where they do, or an alarm in a later one would seem never to have come."""
    passes = run.passes[:count]
    ended = min(run.ended, passes[-1].due if passes else run.began)
    crossings = [each for each in run.crossings if each.item is None or each.item < len(passes)]
    spells = [each for each in run.spells if each.began <= ended]
    polls = [each for each in run.polls if each.at <= ended]
    return replace(run, ended=ended, passes=passes, crossings=crossings, polls=polls, spells=spells)

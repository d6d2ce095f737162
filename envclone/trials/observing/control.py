"""Whether the control, which had the same items and no faults, is fit to be compared with."""

from envclone.model.experiment import Experiment
from envclone.trials.evidence import Evidence
from envclone.trials.judging import UPPER_LIMITS, judge
from envclone.trials.measures import request_measures


def control_flaw(experiment: Experiment, control: Evidence) -> str | None:
    if flaw := control.invalid or _broken_command(experiment, control) or _failures(experiment, control):
        return f"the control, which has no faults, failed: {flaw}"
    return None


def control_warnings(control: Evidence) -> list[str]:
    if not (failed := control.samples.failed):
        return []
    return [f"{failed} of {len(control.samples)} requests also failed in the control{_commonest(control)}"]


def _broken_command(experiment: Experiment, control: Evidence) -> str | None:
    code = control.values.get("exit")
    if code is None:
        return None
    wishes = [each for each in experiment.expect if each.name == "exit"]
    is_broken = code != 0 and not (wishes and all(each.met_by(code) for each in wishes))
    return f"the command {control.command_ending}" if is_broken else None


def _failures(experiment: Experiment, control: Evidence) -> str | None:
    """An item that fails in both clones would pass for one that the faults did not change."""
    samples = control.samples
    if not samples.failed:
        return None
    if 2 * samples.failed > len(samples):
        return f"{samples.failed} of its {len(samples)} requests failed{_commonest(control)}"
    measures = request_measures(samples, experiment.workload.rate)
    for each in experiment.expect:
        is_upper_limit = each.comparison in UPPER_LIMITS or (each.comparison, each.limit) == ("==", 0)
        if is_upper_limit and each.name in ("errors", "failed"):
            result = judge(each, measures[each.name], samples)
            if result.verdict == "refuted":
                return f"`{each}` is broken there: {result.reason}{_commonest(control)}"
    return None


def _commonest(control: Evidence) -> str:
    return "".join(f" ({reason})" for reason, _ in control.samples.reasons.most_common(1))

"""How long a trial's workload can take. The policy judges by this, and the keeper ends forsaken faults by it."""

from envclone.trials.planning import TrialPlan

GRACE_SECONDS = 15.0
"""For passes that are sent late, and for the trial to come and lift its faults."""


def workload_seconds(plan: TrialPlan) -> float:
    """Each step of the last pass runs into the time limit."""
    workload = plan.experiment.workload
    if workload.command:
        return workload.time_limit
    return plan.count / workload.rate + workload.time_limit * len(workload.all_steps)


def expiry_seconds(plan: TrialPlan) -> float:
    """When the keeper ends the faults unasked. The grace takes none past `policy.limits.duration`."""
    limit = plan.constellation.definition.settings.policy.limits.duration
    caps = [fault.after + limit for fault in plan.faults if limit and fault.duration is None]
    return min([workload_seconds(plan) + GRACE_SECONDS, *caps])

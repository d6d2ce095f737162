"""The experiments that are due for a trial."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from envclone.api.safeguards.past import latest_trials
from envclone.model.colours import rank
from envclone.policy.cadence import LastVerdict, why_due
from envclone.trials.knowledge.terms import fingerprint
from envclone.trials.planning import TrialPlan
from envclone.trials.result import TrialResult


@dataclass(frozen=True)
class Due:
    plan: TrialPlan
    reason: str
    last: TrialResult | None


def due_experiments(root: Path, plans: Sequence[TrialPlan], now: float) -> list[Due]:
    """Lowest colour first. A trial that ended with no verdict leaves its experiment due."""
    latest = latest_trials(root, lambda record: record["verdict"] in ("held", "refuted"))
    found = []
    for plan in sorted(plans, key=lambda plan: rank(plan.severity)):
        last = latest.get(plan.experiment.origin.file)
        verdict = None if last is None else _verdict(last, plan)
        if reason := why_due(plan.severity, verdict, now):
            found.append(Due(plan, reason, last))
    return found


def _verdict(last: TrialResult, plan: TrialPlan) -> LastVerdict:
    return LastVerdict(datetime.fromisoformat(last.started).timestamp(), last.fingerprint == fingerprint(plan))

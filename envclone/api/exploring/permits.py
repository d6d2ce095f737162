"""The policy, for a search. A fault that it forbids is left untried, and people are asked and told once."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial

from envclone.api.consent import Consent
from envclone.api.safeguards.passage import Passage, failing_closed
from envclone.api.safeguards.past import latest_trials
from envclone.api.safeguards.subjects import trial_subject
from envclone.clones.making import Progress
from envclone.graph.colours import faulted
from envclone.model.colours import RED
from envclone.model.errors import PolicyError
from envclone.model.safeguards import Limits
from envclone.policy.approval import needs_code
from envclone.policy.ladder import missing_rung
from envclone.policy.limits import over_limits
from envclone.trials.exploring.observing import with_faults
from envclone.trials.exploring.space import Faults
from envclone.trials.planning import TrialPlan
from envclone.trials.result import TrialResult

BY_POLICY = "the policy forbids it"


class Permit:
    def __init__(self, plan: TrialPlan, consent: Consent, progress: Progress, *, red: bool) -> None:
        self._plan, self._consent, self._progress, self._allows_red = plan, consent, progress, red
        self._definition = plan.constellation.definition
        self._policy = self._definition.settings.policy
        self._latest_of = cache(partial(_latest_of, plan))
        self._announced: set[str] = set()

    def begin(self) -> None:
        """Raises PolicyError."""
        if why := self.refusal(()):
            raise PolicyError(f"{self._plan.experiment.origin.file} cannot be explored, since {why}")
        self._clear(with_faults(self._plan, ()), notify=None)

    def refusal(self, faults: Faults) -> str | None:
        try:
            attempt = trial_subject(with_faults(self._plan, faults)).attempt
        except ValueError as error:
            return str(error)
        if any(over_limits(attempt, self._policy.limits)):
            return f"{BY_POLICY}: it is over policy.limits"
        if needs_code(attempt, self._policy.approve) or (attempt.severity == RED and not self._allows_red):
            return f"{BY_POLICY}: {attempt.severity} needs a person's code, which is given for one experiment"
        with failing_closed("ladder"):
            if self._policy.ladder and any(missing_rung(attempt, self._latest_of)):
                return f"{BY_POLICY}: it is {attempt.severity}, and policy.ladder has no held rung below"
        return None

    def announce(self, faults: Faults) -> None:
        """Tell the owners of the services that these break, unless they have been told."""
        if self._policy.notify:
            trial = with_faults(self._plan, faults)
            if not self._announced.issuperset(broken := faulted(trial.faults)):
                # They are never all in force at once, and each trial's own have been judged.
                self._clear(trial, preflight=(), limits=Limits(), approve=(), ladder=False)
                self._announced.update(broken)

    def _clear(self, trial: TrialPlan, **waived: object) -> None:
        settings = self._definition.settings.model_copy(update={"policy": self._policy.model_copy(update=waived)})
        consent = replace(self._consent, answers={}) if "preflight" in waived else self._consent
        Passage(trial_subject(trial), settings, self._definition.project).clear(consent, self._progress)


def _latest_of(plan: TrialPlan, colour: str) -> Iterable[TrialResult]:
    project = plan.constellation.definition.project
    return latest_trials(project, lambda record: record.get("fault_colour") == colour).values()

"""The policy over a series of trials: each is held to its limits, but people are asked and told only once."""

import threading

from envclone.api.consent import Consent
from envclone.api.safeguards.passage import Passage
from envclone.api.safeguards.subjects import trial_subject
from envclone.clones.making import Progress
from envclone.model.errors import EnvcloneError
from envclone.trials.planning import TrialPlan


class Admission:
    def __init__(self, consent: Consent, progress: Progress, *, is_cleared: bool) -> None:
        self._consent, self._progress, self._is_cleared = consent, progress, is_cleared
        self._lock = threading.Lock()
        self._decided: dict[str, Passage | EnvcloneError] = {}

    def clear(self, trial: TrialPlan) -> str | None:
        """Questions, a code and the notice, unless this experiment has had them. Returns the approver."""
        if self._is_cleared:
            return trial.approver
        stated = trial.change.stated if trial.change else trial
        key = repr((stated.constellation.definition.project, stated.experiment, stated.faults, stated.severity))
        with self._lock:
            if key not in self._decided:
                passage = self._decided[key] = _passage(stated)
                try:
                    passage.clear(self._consent, self._progress)
                except EnvcloneError as error:
                    self._decided[key] = error
                except BaseException:
                    del self._decided[key]
                    raise
            if isinstance(decided := self._decided[key], EnvcloneError):
                raise type(decided)(*decided.problems)
            return decided.approver

    def check(self, trial: TrialPlan) -> None:
        """Just before it runs, since a blackout may have begun."""
        _passage(trial).clear_again()

    def refund(self) -> None:
        for decided in self._decided.values():
            if isinstance(decided, Passage):
                decided.refund()


def _passage(trial: TrialPlan) -> Passage:
    definition = trial.constellation.definition
    return Passage(trial_subject(trial), definition.settings, definition.project)

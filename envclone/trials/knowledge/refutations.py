"""The refuted trials that keep a finding open, and whether a held trial answers them."""

import json
from functools import cache
from typing import Any, NamedTuple

from envclone.ledger.journal import Entries, Outline
from envclone.trials.knowledge.terms import Terms
from envclone.trials.knowledge.weakening import weakenings
from envclone.trials.result import TrialResult, from_record


class Setting(NamedTuple):
    """Refuted trials with the same setting ask the same of a held one."""

    fingerprint: str
    runtime: str | None
    replaced: tuple[tuple[str, str], ...]


class Age(NamedTuple):
    """The dates of a trial's commit and of its fork from the main branch, or 0 where unknown."""

    committed: int
    forked: int


class Trials:
    """Reads a trial's record only when its outline is not enough, and an experiment's terms only once."""

    def __init__(self, entries: Entries) -> None:
        self._entries = entries
        self._terms: dict[str, Terms] = {}
        self._weakenings: dict[tuple[str, str], list[str]] = {}

    def result(self, trial: Outline) -> TrialResult:
        row = self._entries.get(trial.id)
        assert row is not None
        return from_record(row.record)

    def terms(self, trial: Outline) -> Terms:
        if trial.fingerprint not in self._terms:
            self._terms[trial.fingerprint] = self.result(trial).terms
        return self._terms[trial.fingerprint]

    def weakenings(self, old: Outline, new: Outline) -> list[str]:
        if old.fingerprint == new.fingerprint:
            return []
        if (pair := (old.fingerprint, new.fingerprint)) not in self._weakenings:
            self._weakenings[pair] = weakenings(self.terms(old), self.terms(new))
        return self._weakenings[pair]

    def ran_the_same_code(self, first: Outline, second: Outline) -> bool:
        """Known only if both ran nothing but commits."""
        before, after = (_read(each.fingerprint, each.version)[1].committed for each in (first, second))
        if not before or before != after:
            return False
        services = self.result(first).services
        is_committed = all(about.get("commit") and not about.get("dirty") for about in services.values())
        return bool(services) and is_committed and services == self.result(second).services


class Refutations:
    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self._standing: dict[Setting, tuple[Outline, Age]] = {}
        """The newest trial of each, and the newest dates of all that it stands for."""

    def __bool__(self) -> bool:
        return bool(self._standing)

    @property
    def fingerprints(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(setting.fingerprint for setting in self._standing))

    def add(self, refuted: Outline) -> None:
        setting, age = _read(refuted.fingerprint, refuted.version)
        if setting in self._standing:
            replaced = [setting]
        else:
            rivals = [(key, trial) for key, (trial, _) in self._standing.items() if key[1:] == setting[1:]]
            replaced = [key for key, trial in rivals if self._supersedes(refuted, trial)]
        ages = [age, *(self._standing.pop(key)[1] for key in replaced)]
        self._standing[setting] = refuted, Age(max(each.committed for each in ages), max(each.forked for each in ages))

    def answer(self, held: Outline) -> list[str]:
        """Drops those that it answers, and returns why it does not answer the others."""
        setting, age = _read(held.fingerprint, held.version)
        objections: list[str] = []
        for key, (refuted, newest) in list(self._standing.items()):
            found = list(self._trials.weakenings(refuted, held))
            if setting.replaced and setting.replaced != key.replaced:
                found.append(f"it ran with {', '.join(map('@'.join, setting.replaced))}")
            if setting.runtime != key.runtime:
                found.append(f"it ran on the {setting.runtime} runtime, and was refuted on {key.runtime}")
            if 0 < age.committed < newest.committed:
                found.append("it ran an older commit than one that was refuted")
            elif 0 < age.forked < newest.forked:
                found.append("its branch lacks commits of the main branch that a refuted trial had")
            if not found and (seed := self._untried_seed(refuted, held)) is not None:
                found.append(f"no commit has changed, so it may be luck; if the fix lies elsewhere, use --seed {seed}")
            if not found:
                del self._standing[key]
            objections += found
        return list(dict.fromkeys(objections))

    def _untried_seed(self, refuted: Outline, held: Outline) -> int | None:
        """On the same code, only the seed that was refuted can show that something outside it has been fixed."""
        if not self._trials.ran_the_same_code(refuted, held):
            return None
        seed = self._trials.result(refuted).seed
        return None if seed == self._trials.result(held).seed else seed

    def _supersedes(self, new: Outline, old: Outline) -> bool:
        """An edited script that still catches the same bug has shown that it is as good as before."""
        trials = self._trials
        if not trials.weakenings(old, new):
            return True
        if weakenings({**trials.terms(old), "files": []}, trials.terms(new)):
            return False
        before, after = (_broken(trials.result(trial)) for trial in (old, new))
        return bool(before) and before <= after


def _broken(result: TrialResult) -> set[str]:
    return {"".join(each.expectation.split()) for each in result.expectations if each.verdict == "refuted"}


@cache
def _read(fingerprint: str, version: str) -> tuple[Setting, Age]:
    about: dict[str, Any] = json.loads(version)
    setting = Setting(fingerprint, about["runtime"], tuple((about["replaced"] or {}).items()))
    return setting, Age(about["committed"] or 0, about.get("forked") or 0)

"""Whether an experiment has held often enough to be trusted beyond a clone."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from envclone.load.git import head_commit
from envclone.model.errors import Problem
from envclone.trials.knowledge.finding import Finding
from envclone.trials.knowledge.stamp import commit_date
from envclone.trials.knowledge.terms import fingerprint
from envclone.trials.planning import TrialPlan
from envclone.trials.result import TrialResult

NEEDED = 3
REFUTING = ("open-finding", "refuted")


@dataclass(frozen=True)
class Candidate:
    """An experiment as it is in this checkout."""

    plan: TrialPlan
    fingerprint: str
    commit: str | None
    committed: int | None
    runtime: str | None
    """The only one whose trials count, if the caller has named one."""

    @classmethod
    def of(cls, plan: TrialPlan, runtime: str | None) -> "Candidate":
        project = plan.constellation.definition.project
        return cls(plan, fingerprint(plan), head_commit(project), commit_date(project, "HEAD"), runtime)

    def owns(self, finding: Finding) -> bool:
        """A file that was renamed and edited is known by its hypothesis, or that would shed its finding."""
        experiment, root = self.plan.experiment, self.plan.constellation.definition.root
        if finding.experiment == experiment.origin.file or self.fingerprint in finding.fingerprints:
            return True
        return finding.hypothesis == experiment.hypothesis and not os.path.lexists(root / finding.experiment)


@dataclass(frozen=True)
class Graduation:
    experiment: str
    fingerprint: str
    trials: tuple[TrialResult, ...]
    """Those that count, newest first."""
    problems: tuple[Problem, ...]
    warnings: tuple[Problem, ...]

    @property
    def exit_code(self) -> int:
        return 1 if any(problem.code in REFUTING for problem in self.problems) else 3 if self.problems else 0


def graduation(candidate: Candidate, newest: Sequence[TrialResult], findings: Sequence[Finding]) -> Graduation:
    counted: list[TrialResult] = []
    problems = []
    flaw = None
    for trial in newest[:NEEDED]:
        if flaw := _flaw(trial, candidate, counted):
            break
        counted.append(trial)
    if missing := NEEDED - len(counted):
        wanted = f"it needs {missing} more held {'trial' if missing == 1 else 'trials'} in a row, each on a new seed"
        code = "refuted" if flaw and not counted and flaw.code == "refuted" else "too-few-trials"
        problems.append(Problem(code, f"{wanted}: {flaw.message}" if flaw else wanted))
    if not candidate.plan.faults:
        problems.append(Problem("no-fault", "it has no fault, so it says nothing about failure"))
    own = [each for each in findings if each.status == "open" and candidate.owns(each)]
    for finding in own:
        why = f", although it has held since: {finding.remark}" if finding.remark else ""
        problems.append(Problem("open-finding", f"the finding {finding.id} is open{why}"))
    warnings = tuple(_cautions(candidate, counted, [each for each in findings if each not in own]))
    file = candidate.plan.experiment.origin.file
    return Graduation(file, candidate.fingerprint, tuple(counted), tuple(problems), warnings)


def _flaw(trial: TrialResult, candidate: Candidate, later: Sequence[TrialResult]) -> Problem | None:
    if trial.fingerprint != candidate.fingerprint:
        return Problem("changed", f"the experiment, or a file that it uses, has changed since the trial {trial.id}")
    if trial.verdict != "held":
        return Problem(trial.verdict, f"the trial {trial.id} was {trial.verdict}")
    if trial.replaced:
        return Problem("replaced", f"the trial {trial.id} ran with {', '.join(map('@'.join, trial.replaced.items()))}")
    if candidate.runtime not in (None, trial.runtime):
        return Problem("other-runtime", f"the trial {trial.id} ran on the {trial.runtime} runtime")
    if candidate.committed and (trial.committed or 0) > candidate.committed:
        return Problem("newer-commit", f"the trial {trial.id} ran a newer commit, and this one may lack its fixes")
    if any(each.seed == trial.seed for each in later):
        return Problem("same-seed", f"the trial {trial.id} had the same seed as a later one, {trial.seed}")
    return None


def _cautions(candidate: Candidate, counted: Sequence[TrialResult], findings: Sequence[Finding]) -> Iterator[Problem]:
    if others := sum(each.commit != candidate.commit for each in counted):
        yield Problem("other-commit", f"{others} of these trials ran another commit than the one that is checked out")
    for each in findings:
        if each.status != "fixed" and each.touches(candidate.plan.constellation.contracts):
            yield Problem("unfixed-finding", f"the finding {each.id}, of {each.experiment}, is {each.status}")
        elif each.remark and candidate.owns(each):
            yield Problem("doubtful-fix", f"the finding {each.id} is {each.status}, but {each.remark}")

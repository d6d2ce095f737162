"""What a run of `envclone ci` has found so far. Every report is made from this."""

from dataclasses import dataclass, field
from pathlib import Path

from envclone.api.changes import Changes
from envclone.ci.base import Base
from envclone.ci.hosts import Job
from envclone.model.errors import EnvcloneError, Problem
from envclone.model.exit_codes import EXIT_CODES, worst_exit_code
from envclone.report.checks import CheckReport
from envclone.trials.knowledge.finding import Finding
from envclone.trials.result import TrialResult

SKIPPED, NOT_RUN, CAME_UP = "skipped", "not run", "came up"


class InterruptedRunError(EnvcloneError):
    code = "interrupted"
    exit_code = 130


class NoVerdictError(EnvcloneError):
    """Nothing failed, but something that had to be checked could not be."""

    code = "no-verdict"
    exit_code = 3


class NeglectedFindingError(EnvcloneError):
    code = "neglected-finding"
    exit_code = 1


@dataclass
class Case:
    """An experiment, or a clone that a commit asks for."""

    name: str
    why: str | None
    """What calls for it. With nothing, it is skipped."""
    clone: str | None = None
    result: TrialResult | None = None
    error: EnvcloneError | None = None
    came_up: bool = False

    @property
    def status(self) -> str:
        if self.error:
            return self.error.code
        if self.result:
            return self.result.verdict
        return CAME_UP if self.came_up else NOT_RUN if self.why else SKIPPED

    @property
    def exit_code(self) -> int:
        return self.error.exit_code if self.error else EXIT_CODES[self.result.verdict] if self.result else 0

    @property
    def remark(self) -> str:
        if self.error:
            return str(self.error)
        return self.result.reason if self.result else "" if self.why else "the branch changed nothing that it uses"


@dataclass
class Outcome:
    root: Path
    job: Job = field(default_factory=lambda: Job("shell"))
    head: str | None = None
    base: Base | None = None
    changes: Changes = field(default_factory=Changes)
    check: CheckReport | None = None
    cases: list[Case] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """The project's unfixed ones, and those that this run has closed."""
    errors: list[EnvcloneError] = field(default_factory=list)
    """Those of the run as a whole."""
    warnings: list[Problem] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        codes = [*(each.exit_code for each in self.errors), *(case.exit_code for case in self.cases)]
        if self.check and self.check.problems:
            codes.append(1 if any(problem.code == "incompatible" for problem in self.check.problems) else 3)
        return worst_exit_code(codes)

    @property
    def problems(self) -> list[Problem]:
        return [problem for error in self.errors for problem in error.problems]

    @property
    def all_warnings(self) -> list[Problem]:
        return [*self.warnings, *(self.check.warnings if self.check else ())]

    @property
    def headline(self) -> str:
        """One sentence, with none of the user's text in it."""
        if self.check and self.check.problems:
            return "The contracts do not pass, so no clone was made."
        statuses = [case.status for case in self.cases]
        tally = ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
        if self.check is None:
            return "Nothing was checked."
        stopped = ", and there were errors" if self.errors else ""
        if self.errors and all(isinstance(error, NeglectedFindingError) for error in self.errors):
            stopped = "; a finding is unowned or overdue"
        if self.exit_code:
            return f"{tally or 'No experiment ran'}{stopped}, though no contract is broken."
        return f"No contract is broken; {tally or 'no experiment ran'}{stopped}."

"""An outcome as a job's log shows it."""

from types import SimpleNamespace

from envclone.ci.outcome import Case, Outcome
from envclone.ci.reports import terminal_lines
from envclone.model.errors import InputError, Problem


def test_every_problem_of_a_case_stays_under_its_heading(tmp_path):
    case = Case("experiments/it.yaml", "it changed", error=InputError(Problem("a", "first"), Problem("b", "second")))
    shown = next(terminal_lines(Outcome(tmp_path, cases=[case])))
    assert shown.splitlines()[1:] == ["  first", "  second"]


def test_the_headline_of_a_failure_starts_with_what_failed(tmp_path):
    case = Case("experiments/it.yaml", "it changed", error=InputError("wrong"))
    outcome = Outcome(tmp_path, cases=[case], check=SimpleNamespace(problems=[], exit_code=0))
    assert outcome.headline == f"1 {case.status}, though no contract is broken."

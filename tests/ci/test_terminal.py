"""An outcome as a job's log shows it."""

from envclone.ci.outcome import Case, Outcome
from envclone.ci.reports import terminal_lines
from envclone.model.errors import InputError, Problem


def test_every_problem_of_a_case_stays_under_its_heading(tmp_path):
    case = Case("experiments/it.yaml", "it changed", error=InputError(Problem("a", "first"), Problem("b", "second")))
    shown = next(terminal_lines(Outcome(tmp_path, cases=[case])))
    assert shown.splitlines()[1:] == ["  first", "  second"]

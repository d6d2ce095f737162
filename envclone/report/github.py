"""What `check` found, as the workflow commands that GitHub Actions turns into annotations."""

from envclone.model.errors import Problem
from envclone.report.checks import CheckReport
from envclone.report.inert import printable
from envclone.report.repository import RepositoryPaths

MOST_OF_A_LEVEL = 50
IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
IN_PROPERTY = IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(report: CheckReport) -> list[str]:
    paths = RepositoryPaths(report.root)
    levels = (("error", report.problems), ("warning", report.warnings))
    return [_command(level, problem, paths) for level, problems in levels for problem in problems[:MOST_OF_A_LEVEL]]


def _command(level: str, problem: Problem, paths: RepositoryPaths) -> str:
    file = paths.of(problem.file)
    properties = {"file": file, "line": file and problem.line, "title": f"envclone {problem.code}"}
    written = ",".join(f"{key}={str(value).translate(IN_PROPERTY)}" for key, value in properties.items() if value)
    return f"::{level} {written}::{printable(problem.message if file else str(problem)).translate(IN_MESSAGE)}"

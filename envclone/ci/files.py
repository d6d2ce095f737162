"""The files that a run writes its reports to. It is quick to import, so that old reports go at once."""

import os
from pathlib import Path

from envclone.model.errors import InputError, Problem

UNFINISHED = {
    "--junit": """<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="1" errors="1">
  <testsuite name="envclone ci" tests="1" errors="1">
    <testcase classname="envclone" name="unfinished"><error message="envclone ci did not finish" /></testcase>
  </testsuite>
</testsuites>
""",
    "--summary": "## envclone ci: did not finish\n",
}


class ReportFiles:
    def __init__(self, *, junit: str | None, summary: str | None) -> None:
        self._names = {option: name for option, name in (("--junit", junit), ("--summary", summary)) if name}
        self._step_summary = os.environ.get("GITHUB_STEP_SUMMARY")
        if self._step_summary and summary and os.path.realpath(summary) == os.path.realpath(self._step_summary):
            del self._names["--summary"]

    @property
    def paths(self) -> frozenset[Path]:
        return frozenset(Path(os.path.realpath(name)) for name in (*self._names.values(), self._step_summary) if name)

    def begin(self) -> None:
        """A run that is killed must leave a failing report, not that of an earlier run."""
        problems = [
            problem for option, name in self._names.items() for problem in _write(option, name, UNFINISHED[option])
        ]
        if len({os.path.realpath(name) for name in self._names.values()}) < len(self._names):
            problems.append(Problem("unwritable-report", "--junit and --summary name the same file; give each its own"))
        if problems:
            raise InputError(*problems)

    def finish(self, *, junit: str, summary: str) -> list[Problem]:
        """Returns the problems of the files that it could not write, and still writes the others."""
        texts = {"--junit": junit, "--summary": summary}
        problems = [problem for option, name in self._names.items() for problem in _write(option, name, texts[option])]
        if self._step_summary:
            problems += _write("GITHUB_STEP_SUMMARY", self._step_summary, f"\n{summary}", "a")
        return problems


def _write(option: str, name: str, text: str, mode: str = "w") -> list[Problem]:
    path = Path(name)
    try:
        if not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode, encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        return [Problem("unwritable-report", f"{option} cannot write {name!r}: {error.strerror}")]
    return []

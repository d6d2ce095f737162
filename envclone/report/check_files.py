"""The files that `check` was asked to write its report to."""

import os
from collections.abc import Callable
from pathlib import Path

from envclone.model.errors import Problem
from envclone.report.checks import CheckReport


class ReportFiles:
    """Each method returns the problems of the files that it could not write, and still writes the others."""

    def __init__(self, *, sarif: str | None, junit: str | None) -> None:
        self._names = {kind: name for kind, name in (("sarif", sarif), ("junit", junit)) if name is not None}

    def empty(self) -> list[Problem]:
        """Done first, so that a run which is cut short leaves no report of an earlier one."""
        problems = self._write_each(lambda kind: "")
        if len({os.path.realpath(name) for name in self._names.values()}) < len(self._names):
            problems.append(Problem("unwritable-report", "--sarif and --junit name the same file; give each its own"))
        return problems

    def write(self, report: CheckReport) -> list[Problem]:
        return self._write_each(lambda kind: _text(kind, report))

    def _write_each(self, text_of: Callable[[str], str]) -> list[Problem]:
        problems = []
        for kind, name in self._names.items():
            text, path = text_of(kind), Path(name)
            try:
                if not path.parent.exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
            except OSError as error:
                problems.append(Problem("unwritable-report", f"--{kind} cannot write {name!r}: {error.strerror}"))
        return problems


def _text(kind: str, report: CheckReport) -> str:
    from envclone.report.junit import junit_text
    from envclone.report.sarif import sarif_text

    return sarif_text(report) if kind == "sarif" else junit_text(report)

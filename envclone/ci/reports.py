"""An outcome for a terminal, as JSON, as JUnit XML and as GitHub's annotations."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from textwrap import indent
from typing import Any
from xml.etree.ElementTree import Element

import click

from envclone.ci.outcome import NOT_RUN, SKIPPED, Case, Outcome
from envclone.model.errors import Location, Problem
from envclone.report.checks import CheckReport, check_json, check_lines
from envclone.report.github import annotations
from envclone.report.inert import inert, printable
from envclone.report.junit import add, check_suite, junit_document
from envclone.report.repository import RepositoryPaths
from envclone.report.tables import coloured, table
from envclone.report.trials import trial_lines
from envclone.trials.result import to_json


def details(case: Case) -> str:
    return click.unstyle("\n".join(trial_lines(case.result))) if case.result else case.remark


def terminal_lines(outcome: Outcome) -> Iterator[str]:
    if outcome.check:
        yield from (*check_lines(outcome.check), "")
    if outcome.base and outcome.check:
        yield f"Changed services: {inert(', '.join(outcome.changes.services)) or 'none'}\n"
    for case in outcome.cases:
        if case.result:
            yield inert(details(case)) + "\n"
        elif case.error:
            yield inert(f"{case.status.upper()}  {case.name}\n{indent(case.remark, '  ')}\n")
    yield from table([(coloured(case.status), inert(case.name), inert(case.why or "")) for case in outcome.cases])
    yield f"{coloured('failed' if outcome.exit_code else 'ok')}: {outcome.headline}"


def outcome_json(outcome: Outcome) -> dict[str, Any]:
    errors = [*outcome.errors, *(case.error for case in outcome.cases if case.error)]
    worst = next((error for error in errors if error.exit_code == outcome.exit_code), None)
    return {
        "ok": outcome.exit_code == 0,
        "host": outcome.job.host,
        "head": outcome.head,
        "base": outcome.base and outcome.base.commit,
        "changed": {
            "files": [os.path.relpath(file, outcome.root) for file in outcome.changes.files],
            "services": list(outcome.changes.services),
        },
        "check": outcome.check and check_json(outcome.check),
        "cases": [
            {"name": case.name, "status": case.status, "reason": case.why, "clone": case.clone}
            for case in outcome.cases
        ],
        "trials": [to_json(case.result) for case in outcome.cases if case.result],
        "findings": [asdict(finding) for finding in outcome.findings],
        "problems": [problem.to_json() for error in errors for problem in error.problems],
        "warnings": [warning.to_json() for warning in outcome.warnings],
        **({"error": {"code": worst.code, "message": str(worst)}} if worst else {}),
    }


def junit(outcome: Outcome) -> str:
    """Whatever fails the job is a failure or an error here, so the report is never greener than the exit code."""
    paths, suite = RepositoryPaths(outcome.root), Element("testsuite", name="envclone ci")
    for case in outcome.cases:
        seconds = case.result and case.result.seconds
        element = add(
            suite, "testcase", classname="envclone ci", name=case.name, file=paths.of(case.name), time=seconds
        )
        if case.exit_code:
            tag = "failure" if case.exit_code == 1 else "error"
            add(element, tag, type=case.status, message=case.remark.partition("\n")[0]).text = printable(details(case))
        elif case.status in (SKIPPED, NOT_RUN):
            add(element, "skipped", message=case.remark or "the run ended first")
        elif case.result:
            add(element, "system-out").text = printable(details(case))
    for problem in outcome.problems:
        name = f"{problem.code} at {problem.location}" if problem.location else problem.code
        element = add(suite, "testcase", classname="envclone", name=name, file=paths.of(problem.file))
        add(element, "error", type=problem.code, message=problem.message).text = printable(str(problem))
    return junit_document([*([check_suite(outcome.check)] if outcome.check else []), suite])


def github_annotations(outcome: Outcome) -> list[str]:
    failures = [Problem(case.status, case.remark, Location(case.name)) for case in outcome.cases if case.exit_code]
    problems = [*outcome.problems, *(outcome.check.problems if outcome.check else ()), *failures]
    return annotations(CheckReport(outcome.root, problems=problems, warnings=outcome.all_warnings))

"""What `check` found, as SARIF 2.1.0 in the form that GitHub's code scanning takes."""

import json
import os
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from envclone.model.errors import Problem
from envclone.report.checks import CheckReport
from envclone.report.inert import printable
from envclone.report.repository import RepositoryPaths

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
MOST_RESULTS = 25_000
"""Code scanning refuses a run with more."""
MEANINGS = {
    "incompatible": "One side of an edge may send what the other refuses",
    "unknown": "An edge could not be decided",
    "unchecked": "An edge has no schema on one side",
}


def sarif_text(report: CheckReport) -> str:
    found = [*(("error", p) for p in report.problems), *(("warning", p) for p in report.warnings)][:MOST_RESULTS]
    paths = RepositoryPaths(report.root)
    project_file = paths.of_project()
    rules = [_rule(code) for code in sorted({problem.code for _, problem in found})]
    run = {
        "tool": {"driver": {"name": "envclone", "version": version("envclone"), "rules": rules}},
        "invocations": [{"executionSuccessful": not report.is_bad_input}],
        "results": [_result(level, problem, paths.of(problem.file), project_file) for level, problem in found],
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}) + "\n"


def _rule(code: str) -> dict[str, Any]:
    meaning = {"text": MEANINGS.get(code, code.replace("-", " ").capitalize())}
    advice = {"text": "Run `envclone check` in the project to see this again."}
    return {"id": code, "shortDescription": meaning, "fullDescription": meaning, "help": advice}


def _result(level: str, problem: Problem, file: str | None, project_file: str) -> dict[str, Any]:
    """Code scanning needs a file and a line for every result."""
    place = {
        "artifactLocation": {"uri": quote(os.fsencode(file or project_file)), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": (file and problem.line) or 1},
    }
    # In SARIF, a single brace starts a placeholder.
    text = printable(problem.message if file else str(problem)).replace("{", "{{").replace("}", "}}")
    return {
        "ruleId": problem.code,
        "level": level,
        "message": {"text": text},
        "locations": [{"physicalLocation": place}],
    }

"""One report, as a terminal, GitHub, SARIF and JUnit get it."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import click
import pytest

from envclone.graph.blast_radius import Affected
from envclone.graph.proof import EdgeCheck
from envclone.model.errors import Location, Problem
from envclone.report.check_files import ReportFiles
from envclone.report.checks import CheckReport, check_lines, diagnostic_lines
from envclone.report.github import annotations
from envclone.report.inert import inert
from envclone.report.junit import junit_text
from envclone.report.repository import RepositoryPaths
from envclone.report.sarif import sarif_text

AWKWARD = "100%\n ::add-mask::a\r::error::b ##[error]c \x1b[0m\x00\ud800\uffff <&> é {0}"
FILE = "contracts/a, b: é%.yaml"
VERDICTS = ("compatible", "incompatible", "unknown", "unchecked")
EDGES = [EdgeCheck(verdict, "b", "api", verdict, AWKWARD, (AWKWARD,), file=FILE, line=3) for verdict in VERDICTS]
# The folders that hold a .git, GITHUB_WORKSPACE, and the name of a/b/f.
ROOTS = {
    "the project": ([], None, "f"),
    "the repository": (["a"], None, "b/f"),
    "the workspace": ([], ".", "a/b/f"),
    "a checkout inside the workspace": (["a"], ".", "b/f"),
    "a submodule": ([".", "a"], ".", "a/b/f"),
    "a workspace elsewhere": (["a"], "other", "b/f"),
}


@pytest.fixture
def report(project, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(project.root))
    project.write(FILE, "")
    problems = [Problem("incompatible", AWKWARD, Location(FILE, 3))]
    return CheckReport(project.root, EDGES, problems, [Problem("schema-warning", "gone", Location("main:old.yaml", 2))])


def shown(report):
    return [click.unstyle(line) for line in check_lines(report)]


def test_users_text_starts_no_workflow_command(report):
    report = replace(report, against="0" * 40, blast_radius=[Affected("a", AWKWARD, "broken", (AWKWARD,))])
    text = click.unstyle("\n".join([*check_lines(report), *diagnostic_lines(report.problems, report.problems)]))
    assert [line for line in text.splitlines() if line.lstrip().startswith("::") or "##[" in line] == []
    assert text.replace("\n", "").isprintable()


def test_a_witness_stays_the_same_json():
    assert json.loads(inert(json.dumps([AWKWARD, "###["], ensure_ascii=False))) == [AWKWARD, "###["]


def test_annotations_are_escaped(report):
    error, warning = annotations(report)
    assert error.startswith("::error file=contracts/a%2C b%3A é%25.yaml,line=3,title=envclone incompatible::100%25%0A")
    assert error.isprintable()
    assert warning == "::warning title=envclone schema-warning::main:old.yaml:2: gone"


@pytest.mark.parametrize(("repositories", "workspace", "name"), ROOTS.values(), ids=ROOTS)
def test_paths_start_at_the_repository(project, monkeypatch, repositories, workspace, name):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(project.root / workspace) if workspace else "")
    for folder in repositories:
        project.write(f"{folder}/.git", "")
    assert RepositoryPaths(project.write("a/b/f", "").parent).of("f") == name


def test_every_sarif_result_has_a_rule_and_a_place(report):
    (run,) = json.loads(sarif_text(report))["runs"]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [result["ruleId"] for result in run["results"]]
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    uri = "contracts/a%2C%20b%3A%20%C3%A9%25.yaml"
    assert [(at["artifactLocation"]["uri"], at["region"]["startLine"]) for at in places] == [(uri, 3), (uri, 1)]
    assert run["results"][0]["message"]["text"].endswith("{{0}}")


@pytest.mark.parametrize(("require_proof", "undecided"), [(False, "skipped"), (True, "failure")])
def test_junit_has_a_case_for_each_edge(report, require_proof, undecided):
    suites = ElementTree.fromstring(junit_text(replace(report, require_proof=require_proof)).encode())
    outcomes = [[child.tag for child in case] for case in suites.iter("testcase")]
    assert outcomes == [[], ["failure"], [undecided], [undecided]]
    assert int(suites.get("failures")) + int(suites.get("skipped")) == 3


def test_junit_fails_on_a_problem_of_no_edge(report):
    assert 'errors="1"' in junit_text(replace(report, edges=[], problems=[Problem("unreadable-earlier", "?")]))


def test_a_run_that_is_cut_short_leaves_no_old_report(project):
    old = project.write("check.xml", "green")
    assert (ReportFiles(sarif=None, junit=str(old)).empty(), old.read_text()) == ([], "")
    assert "same file" in ReportFiles(sarif=str(old), junit=str(old)).empty()[0].message


def test_among_thousands_only_the_edges_that_need_attention_are_listed(report):
    edges = [EdgeCheck("a", "b", "api", "compatible")] * 30_000 + [EdgeCheck("a", "c", "api", "unknown", None, ("?",))]
    assert shown(CheckReport(report.root, edges)) == [
        "unknown  a -> c.api  ?",
        "30001 edges: 30000 compatible, 1 unknown (--json lists them all)",
    ]


def test_the_blast_radius(report):
    unchanged = CheckReport(report.root, against="abcdef" * 6)
    assert shown(unchanged)[-1] == "No contract or schema has changed since abcdefabcdef."
    affected = [Affected("mailer", "growth", "broken", ("orders",)), Affected("orders", None, "changed")]
    assert shown(replace(unchanged, blast_radius=affected))[-3:] == [
        "  EFFECT   SERVICE  OWNER   THROUGH",
        "  broken   mailer   growth  orders",
        "  changed  orders   -",
    ]

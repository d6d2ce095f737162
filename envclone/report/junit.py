"""What `check` found, as JUnit XML."""

import json
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from envclone.report.checks import BEST_FIRST, CheckReport
from envclone.report.inert import printable
from envclone.report.repository import RepositoryPaths

if TYPE_CHECKING:
    from envclone.graph.proof import EdgeCheck

COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_text(report: CheckReport) -> str:
    return junit_document([check_suite(report)])


def check_suite(report: CheckReport) -> Element:
    """A case for each edge, and an error for each problem that is not an edge's."""
    paths, suite = RepositoryPaths(report.root), Element("testsuite", name="envclone check")
    for edge in report.edges:
        case = add(suite, "testcase", classname=edge.consumer, name=edge, file=paths.of(edge.file), line=edge.line)
        if edge.verdict != "compatible":
            tag = "failure" if edge.verdict == "incompatible" or report.require_proof else "skipped"
            message = ": ".join((f"{edge} is {edge.verdict}", *edge.reasons[-1:]))
            add(case, tag, type=edge.verdict if tag == "failure" else None, message=message).text = _details(edge)
    for problem in report.problems:
        if report.is_bad_input or problem.code not in BEST_FIRST:
            name = f"{problem.code} at {problem.location}" if problem.location else problem.code
            file = paths.of(problem.file)
            case = add(suite, "testcase", classname="envclone", name=name, file=file, line=problem.line)
            add(case, "error", type=problem.code, message=problem.message).text = printable(str(problem))
    return suite


def junit_document(parts: list[Element]) -> str:
    suites = Element("testsuites")
    suites.extend(parts)
    for element in (suites, *parts):
        element.attrib |= {name: str(sum(1 for _ in element.iter(tag))) for name, tag in COUNTED.items()}
    indent(suites)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(suites, encoding="unicode")}\n'


def add(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {key: printable(str(value)) for key, value in attributes.items() if value})


def _details(edge: "EdgeCheck") -> str:
    witness = [f"witness: {json.dumps(edge.witness, ensure_ascii=False)}"] if edge.verdict == "incompatible" else []
    return printable("\n".join((*edge.reasons, *witness)))

"""What `check` and `compat` found, for a terminal and as JSON."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from envclone.model.errors import Problem
from envclone.report.inert import inert
from envclone.report.tables import coloured, counted, table

if TYPE_CHECKING:
    from envclone.compat.result import Compatibility
    from envclone.graph.blast_radius import Affected
    from envclone.graph.proof import EdgeCheck

BEST_FIRST = ("compatible", "unchecked", "unknown", "incompatible")
MOST_ROWS = 100
"""Past this, the rows that call for nothing are only counted."""
MOST_THROUGH = 5


@dataclass(frozen=True)
class CheckReport:
    """One run of `check`, as every output sees it. For bad input, `problems` say what is wrong with it."""

    root: Path
    edges: "Sequence[EdgeCheck]" = ()
    problems: Sequence[Problem] = ()
    warnings: Sequence[Problem] = ()
    require_proof: bool = False
    against: str | None = None
    blast_radius: "Sequence[Affected]" = ()
    is_bad_input: bool = False


def check_json(report: CheckReport) -> dict[str, Any]:
    return {
        "ok": not report.problems,
        "problems": [problem.to_json() for problem in report.problems],
        "warnings": [warning.to_json() for warning in report.warnings],
        "edges": [vars(edge) for edge in report.edges],
        "against": report.against,
        "blast_radius": [vars(affected) for affected in report.blast_radius],
    }


def check_lines(report: CheckReport) -> list[str]:
    lines = [*_edge_lines(report.edges), *(f"\n{inert(str(problem))}" for problem in report.problems)]
    return [*lines, "", *_blast_lines(report.against[:12], report.blast_radius)] if report.against else lines


def _edge_lines(edges: "Sequence[EdgeCheck]") -> Iterator[str]:
    listed = edges if len(edges) <= MOST_ROWS else [e for e in edges if e.verdict in ("incompatible", "unknown")]
    words = {verdict: coloured(verdict) for verdict in BEST_FIRST}
    yield from table([(words[edge.verdict], inert(str(edge)), inert(_why_undecided(edge))) for edge in listed])
    counts = Counter[str](edge.verdict for edge in edges)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in BEST_FIRST if counts[verdict])
    rest = " (--json lists them all)" if len(listed) < len(edges) else ""
    yield counted(len(edges), "edge") + (f": {tally}" if tally else "") + rest


def _why_undecided(edge: "EdgeCheck") -> str:
    return edge.reasons[-1] if edge.reasons and edge.verdict in ("unknown", "unchecked") else ""


def _blast_lines(commit: str, affected: "Sequence[Affected]") -> Iterator[str]:
    if not affected:
        yield f"No contract or schema has changed since {commit}."
        return
    yield f"Blast radius of the changes since {commit}: {counted(len(affected), 'service')}"
    listed = [one for index, one in enumerate(affected) if index < MOST_ROWS or one.effect == "broken"]
    rows = [(coloured(one.effect), inert(one.service), inert(one.owner or "-"), _through(one)) for one in listed]
    yield from table([("EFFECT", "SERVICE", "OWNER", "THROUGH"), *rows], "  ")
    if len(listed) < len(affected):
        yield f"  and {len(affected) - len(listed)} more (--json lists them all)"


def _through(affected: "Affected") -> str:
    more = len(affected.through) - MOST_THROUGH
    return inert(", ".join(affected.through[:MOST_THROUGH])) + (f" and {more} more" if more > 0 else "")


def diagnostic_lines(errors: Sequence[Problem], warnings: Sequence[Problem]) -> list[str]:
    kinds = ((click.style("error:", fg="red"), errors), (click.style("warning:", fg="yellow"), warnings))
    return [f"{label} {inert(str(problem))}" for label, problems in kinds for problem in problems]


def compat_json(result: "Compatibility", format: str) -> dict[str, Any]:
    return {**vars(result), "format": format}


def compat_lines(result: "Compatibility") -> Iterator[str]:
    yield coloured(result.verdict)
    yield from (f"  {inert(reason)}" for reason in result.reasons)
    if result.verdict == "incompatible":
        yield f"  witness: {inert(json.dumps(result.witness, ensure_ascii=False))}"

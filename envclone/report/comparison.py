"""A comparison, for a terminal."""

from collections.abc import Iterator

import click

from envclone.model.units import show_duration
from envclone.report.inert import printable
from envclone.report.tables import coloured, counted, table
from envclone.trials.comparing.result import CandidateResult, Comparison
from envclone.trials.measures import show_value

SHOWN_CANDIDATES = 25


def comparison_lines(result: Comparison, again: str) -> Iterator[str]:
    if result.winner is None:
        yield f"{click.style('NO WINNER', fg='yellow', bold=True)}  {result.experiment}"
    else:
        yield f"{click.style('WINNER', fg='green', bold=True)}  {printable(result.winner)}"
    yield f"  {printable(result.reason)}"
    yield ""
    first, rest = result.candidates[:SHOWN_CANDIDATES], result.candidates[SHOWN_CANDIDATES:]
    shown = [*first, *(each for each in rest if each.name == "unchanged")]
    measures = [result.fitness.partition(" ")[2]] if result.fitness else []
    # Or one that is quick because it fails would look the best.
    if "errors" not in measures and any(each.measures.get("errors") for each in shown):
        measures.append("errors")
    heading = ["candidate", "verdict", *measures, "trials", ""]
    top, *lines = table([heading, *(_row(each, measures) for each in shown)], "  ")
    yield top
    for each, line in zip(shown, lines, strict=True):
        yield line
        yield from (f"      {more.strip()}" for more in printable(each.reason).splitlines()[1:])
    if hidden := len(result.candidates) - len(shown):
        yield f"  and {hidden} more; --json has them"
    yield ""
    rows = [
        ("lead", f"over {printable(lead.over)}: won {lead.wins}, lost {lead.losses}, p = {lead.p:.2g}")
        for lead in result.leads
    ]
    earlier = f", {result.resumed} of them from an earlier run" if result.resumed else ""
    rows.append(("ran", f"{counted(result.trials, 'trial')} in {show_duration(result.seconds)}{earlier}"))
    yield from table([*rows, ("again" if result.complete else "go on", printable(again))], "  ")


def _row(candidate: CandidateResult, measures: list[str]) -> list[str]:
    found = ((name, candidate.measures.get(name)) for name in measures)
    values = ["" if value is None else printable(show_value(name, value)) for name, value in found]
    note = "finalist" * candidate.finalist if candidate.verdict == "held" else candidate.reason.partition("\n")[0]
    return [printable(candidate.name), coloured(candidate.verdict), *values, str(candidate.trials), printable(note)]

"""An exploration, for a terminal: the map, and then what broke."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

import click

from envclone.model.units import show_duration
from envclone.report.inert import printable
from envclone.report.tables import coloured, counted, table
from envclone.trials.exploring.result import NO_TIME, Cell, CellState, Exploration, Failure
from envclone.trials.exploring.space import MILDEST_FIRST

STATE_COLOURS = {"survived": "green", "broke": "red", "unclear": "yellow"}
SHOWN_UNCLEAR = 5


def exploration_lines(result: Exploration) -> Iterator[str]:
    if result.commit and result.parent:
        yield f"{result.commit[:10]} against its parent {result.parent[:10]}"
        yield from table([(name, printable(why)) for name, why in result.touched.items()], "  ")
        yield ""
    for name in dict.fromkeys(cell.explored for cell in result.map):
        yield printable(name)
        yield from _map_lines([cell for cell in result.map if cell.explored == name])
    for failure in result.failures:
        yield from _failure_lines(click.style("BROKE", fg="red", bold=True), failure)
    for failure in result.unconfirmed:
        yield from _failure_lines(click.style("UNCONFIRMED", fg="yellow", bold=True), failure)
    for name, why in result.unexplored.items():
        is_begun = any(cell.explored == name and cell.state in ("survived", "broke") for cell in result.map)
        heading = "PARTLY EXPLORED" if is_begun else "NOT EXPLORED"
        yield f"{click.style(heading, fg='yellow', bold=True)}  {printable(name)}"
        yield from (f"  {printable(line)}" for line in why.splitlines())
        yield ""
    yield from (f"{coloured('warning')}: {printable(warning)}" for warning in result.warnings)
    yield _summary(result)


def _map_lines(cells: Sequence[Cell]) -> Iterator[str]:
    for heading, is_edge in (("edge", True), ("service", False)):
        states = {(cell.target, cell.kind): cell.state for cell in cells if (" -> " in cell.target) == is_edge}
        kinds = sorted({kind for _, kind in states}, key=MILDEST_FIRST.index)
        rows = [
            (target, *(_painted(states.get((target, kind), "-")) for kind in kinds))
            for target in sorted({target for target, _ in states})
        ]
        if rows:
            yield from ("", *table([(heading, *kinds), *rows], "  "))
    yield ""
    untried = Counter(cell.reason for cell in cells if cell.state == "untried")
    unclear = [cell for cell in cells if cell.state == "unclear"]
    notes = [("untried", f"{count} x {printable(reason)}") for reason, count in untried.items()]
    notes += [("unclear", printable(_why_unclear(cell))) for cell in unclear[:SHOWN_UNCLEAR]]
    if more := unclear[SHOWN_UNCLEAR:]:
        notes.append(("unclear", f"and {len(more)} more; --json has them"))
    if notes:
        yield from (*table(notes, "  "), "")


def _why_unclear(cell: Cell) -> str:
    fault = f"{cell.kind} on {cell.target}"
    return cell.reason if fault in cell.reason else f"{fault}: {cell.reason}"


def _painted(state: str) -> str:
    return click.style(state, fg=STATE_COLOURS.get(state), dim=state not in STATE_COLOURS)


def _failure_lines(heading: str, failure: Failure) -> Iterator[str]:
    yield f"{heading}  {printable(', '.join(failure.breaks))}"
    rows = [("fault", str(fault)) for fault in failure.faults] or [("fault", "none is needed")]
    rows += [("why", printable(failure.reason)), *([("again", failure.rerun)] if failure.rerun else [])]
    yield from (*table(rows, "  "), "")


def _summary(result: Exploration) -> str:
    if result.commit and not result.touched:
        return "The commit touched no service, so there was nothing to explore."
    noun = "new failure" if result.commit else "failure"
    found = counted(len(result.failures), noun) if result.failures else f"No {noun} was confirmed"
    combined = f", with {counted(result.combinations, 'combination')} of faults" if result.combinations else ""
    inherited = f" The parent has {counted(len(result.inherited), 'failure')} too." if result.inherited else ""
    effort = f"{counted(result.tried, 'trial')}{combined}, over {show_duration(result.seconds)}"
    states = Counter(cell.state for cell in result.map)
    counts = ", ".join(f"{states[state]} {state}" for state in get_args(CellState) if states[state])
    lines = (f"{found} in {effort}.{inherited}", counts and f"Single faults: {counts}.", _more_time(result))
    return "\n".join(filter(None, lines))


def _more_time(result: Exploration) -> str:
    if result.complete:
        return ""
    if not result.tried or not (left := sum(cell.reason == NO_TIME for cell in result.map)):
        return "The budget ended the search; a larger --budget tries more."
    minutes = math.ceil(result.seconds * (1 + left / result.tried) / 60)
    return f"The budget ended the search. At this pace, the single faults need --budget {minutes}m."

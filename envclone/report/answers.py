"""The answers of `run --each`, for a terminal and as JSON."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import click

from envclone.report.inert import inert
from envclone.report.tables import table
from envclone.trials.answers import Answer, Disagreement, agree

SHOWN_PLACES, SHOWN_CHARACTERS, SHOWN_STDERR_LINES = 20, 100, 5


def answers_json(answers: Sequence[Answer], found: Sequence[Disagreement]) -> dict[str, Any]:
    return {
        "agree": agree(answers, found),
        "answers": [asdict(answer) for answer in answers],
        "disagreements": [
            {"at": each.at, "sides": [{"commands": numbers, "said": said} for said, numbers in _sides(each)]}
            for each in found
        ],
    }


def answers_lines(answers: Sequence[Answer], found: Sequence[Disagreement]) -> Iterator[str]:
    for number, answer in enumerate(answers, 1):
        ending = f"exit {answer.exit}, " if answer.exit else ""
        yield click.style(f"[{number}] {inert(answer.command)}", bold=True) + f"  ({ending}{answer.seconds:.1f}s)"
        yield from (inert(f"    {line}") for line in answer.answer.splitlines() or ["(no output)"])
        if answer.exit:
            yield from (inert(f"    ! {line}") for line in answer.stderr.splitlines()[-SHOWN_STDERR_LINES:])
        yield ""
    counted = [number for number, answer in enumerate(answers, 1) if answer.counts]
    if found:
        yield click.style("They disagree:", fg="yellow")
        yield from table([row for each in found[:SHOWN_PLACES] for row in _rows(each)], "  ")
        if len(found) > SHOWN_PLACES:
            yield f"  and in {len(found) - SHOWN_PLACES} more places; --json has them"
    elif len(counted) > 1:
        who = f"All {len(answers)}" if len(counted) == len(answers) else _numbers(counted)
        yield click.style(f"{who} agree.", fg="green")
    for number, answer in enumerate(answers, 1):
        if not answer.counts:
            yield f"[{number}] {'failed' if answer.exit else 'printed over 1 MB'}, so it is not compared."


def _sides(disagreement: Disagreement) -> list[tuple[str | None, list[int]]]:
    """The largest first."""
    sides = defaultdict(list)
    for number, said in disagreement.said.items():
        sides[said].append(number)
    return sorted(sides.items(), key=lambda side: -len(side[1]))


def _rows(disagreement: Disagreement) -> Iterator[tuple[str, str, str]]:
    for index, (said, numbers) in enumerate(_sides(disagreement)):
        start = (said or "(nothing)").partition("\n")[0][:SHOWN_CHARACTERS]
        shown = start if said in (None, start) else f"{start} ..."
        yield "" if index else inert(disagreement.at), _numbers(numbers), inert(shown)


def _numbers(numbers: Iterable[int]) -> str:
    return " ".join(f"[{number}]" for number in numbers)

"""An outcome as Markdown. Users' text is always set as code, where no link, image, mention or HTML takes effect."""

import re
from collections.abc import Iterable, Iterator, Sequence

from envclone.ci.outcome import Outcome
from envclone.ci.reports import details
from envclone.model.errors import Problem
from envclone.report.inert import printable
from envclone.report.tables import counted
from envclone.trials.knowledge.finding import Finding

MOST_ROWS = 100
LONGEST_CELL, LONGEST_BLOCK = 300, 6000
MOST_BYTES = 900_000
"""GitHub drops a summary of more than 1 MiB."""


def summary(outcome: Outcome) -> str:
    kept, size = [], 0
    for section in _sections(outcome):
        if (size := size + len(section.encode())) > MOST_BYTES:
            kept.append("The rest is in the job's log.")
            break
        kept.append(section)
    return "\n\n".join(kept) + "\n"


def _sections(outcome: Outcome) -> Iterator[str]:
    check, changes = outcome.check, outcome.changes
    yield f"## envclone ci: {f'failed, exit code {outcome.exit_code}' if outcome.exit_code else 'passed'}"
    yield outcome.headline
    if problems := [*outcome.problems, *(check.problems if check else ())]:
        yield _block(problems)
    if outcome.cases:
        rows = [(f"**{case.status}**", _code(case.name), _code(case.why)) for case in outcome.cases]
        yield _table(("result", "what", "why it was chosen"), rows)
    for case in outcome.cases:
        if case.exit_code:
            yield f"### {case.status}: {_code(case.name)}\n\n{_block([details(case)])}"
    if stand_ins := [
        (_code(case.name), _code(each.name), _code(each.what), "**yes**" if each.faulted else "no")
        for case in outcome.cases
        for each in (case.result.stand_ins if case.result else ())
    ]:
        yield f"### Stand-ins\n\n{_table(('experiment', 'name', 'what it is', 'hit by a fault'), stand_ins)}"
    if outcome.findings:
        found = [
            (each.id, _state(each), _code(each.experiment), _code(each.owner), _code(_plan(each)), _code(each.remark))
            for each in outcome.findings
        ]
        yield f"### Findings\n\n{_table(('id', 'status', 'experiment', 'owner', 'change or reason', 'remark'), found)}"
    if outcome.base and check:
        yield f"### Changes since {outcome.base.commit[:12]}"
        yield f"{counted(len(changes.files), 'file')} and {counted(len(changes.services), 'service')} changed."
        if changes.services:
            yield _table(("service", "why"), [(_code(name), _code(why)) for name, why in changes.services.items()])
    if check:
        verdicts = [edge.verdict for edge in check.edges]
        tally = "".join(f", {verdicts.count(verdict)} {verdict}" for verdict in sorted(set(verdicts)))
        yield f"### Contracts\n\n{counted(len(verdicts), 'edge')}{tally}."
        if check.blast_radius:
            rows = [(each.effect, _code(each.service), _code(each.owner)) for each in check.blast_radius]
            yield _table(("effect", "service", "owner"), rows)
    if outcome.all_warnings:
        yield f"### Warnings\n\n{_block(outcome.all_warnings)}"


def _state(finding: Finding) -> str:
    if finding.accepted_until:
        return f"accepted until {finding.accepted_until[:10]}"
    return f"**{'overdue' if finding.is_overdue else 'unowned'}**" if finding.is_neglected else finding.status


def _plan(finding: Finding) -> str | None:
    return finding.accepted_because or finding.change


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *rows[:MOST_ROWS])]
    return "\n".join(lines) + (f"\n\nAnd {len(rows) - MOST_ROWS} more." if len(rows) > MOST_ROWS else "")


def _code(text: str | None) -> str:
    if not text:
        return ""
    # Parsers disagree on how a bar is escaped after a backslash, so it is written as JSON would.
    text = _cut(printable(" ".join(text.split())), LONGEST_CELL).replace("|", r"\u007c")
    ticks = _ticks(text, 1)
    return f"{ticks} {text} {ticks}"


def _block(parts: Iterable[Problem | str]) -> str:
    text = _cut(printable("\n".join(map(str, parts))), LONGEST_BLOCK)
    ticks = _ticks(text, 3)
    return f"{ticks}text\n{text}\n{ticks}"


def _ticks(text: str, fewest: int) -> str:
    """More than the text holds in a row, so that it cannot end its own quotation."""
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}..."

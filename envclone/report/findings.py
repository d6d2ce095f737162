"""Findings and graduation, for a terminal."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from envclone.report.inert import inert
from envclone.report.tables import counted, table
from envclone.trials.knowledge.finding import Finding
from envclone.trials.result import Mention, TrialResult

if TYPE_CHECKING:
    from envclone.trials.knowledge.graduation import Graduation

COLOURS = {"open": "red", "accepted": "yellow", "fixed": "green"}
EVENTS = {"opened": "opened by this trial", "reopened": "reopened by this trial", "fixed": "closed by this trial"}


def local_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"


def mention_rows(result: TrialResult) -> Iterator[tuple[str, str]]:
    """Rows for the table under a trial's verdict."""
    for each in result.findings:
        state = EVENTS.get(each.event or "", f"still {each.status}" if each.event else each.status)
        where = "" if each.experiment == result.experiment else f" in {each.experiment}"
        yield "finding", _line(f"{each.id} {state}{where}{_ownership(each)}")
        if each.remark:
            yield "", _line(f"  {'holding does not close it: ' if each.event == 'held' else ''}{each.remark}")
        elif each.event in ("opened", "reopened") and not each.owner:
            yield "", f"  envclone findings assign {each.id} --owner NAME --change TEXT"


def _ownership(mention: Mention) -> str:
    if mention.status == "fixed" or (mention.status == "accepted" and not mention.owner):
        return ""
    owned = f"; {mention.owner}: {mention.change}" if mention.owner else ", with no owner"
    return (", overdue" if mention.is_overdue else "") + owned


def findings_lines(findings: Sequence[Finding], root: Path) -> Iterator[str]:
    if not findings:
        yield "No findings; a refuted trial opens one."
        return
    rows = [
        (
            each.id,
            _status(each),
            _line(each.experiment) + ("" if _is_there(root / each.experiment) else " (gone)"),
            _line(each.owner or "-"),
            local_time(until) if (until := _deadline(each)) else "-",
            _line(each.accepted_because or each.change or ""),
        )
        for each in findings
    ]
    yield from table([("ID", "STATUS", "EXPERIMENT", "OWNER", "UNTIL", "CHANGE OR REASON"), *rows])


def finding_lines(finding: Finding) -> Iterator[str]:
    yield f"{finding.id}  {_status(finding)}  {_line(finding.experiment)}"
    yield f"  {_line(finding.hypothesis)}"
    yield ""
    reopened = f", reopened {counted(finding.reopened, 'time')}" if finding.reopened else ""
    until = finding.accepted_until
    rows = {
        "refuted": f"{counted(finding.refuted, 'time')}{reopened}, last in {finding.trial}",
        "reason": finding.reason,
        "owner": finding.owner or "none",
        "change": finding.change,
        "due": finding.due and local_time(finding.due),
        "accepted": until and f"until {local_time(until)}: {finding.accepted_because}",
        "remark" if finding.status == "fixed" else "held, but": finding.remark,
    }
    yield from table([(name, inert(text)) for name, text in rows.items() if text], "  ")


def history_lines(finding: Finding) -> Iterator[str]:
    rows = [(local_time(each.at), each.event, _line(f"{each.trial or ''} {each.text}")) for each in finding.history]
    return table(rows, "  ")


def graduation_lines(graduation: "Graduation") -> Iterator[str]:
    word, colour = ("NOT GRADUATED", "red") if graduation.problems else ("GRADUATED", "green")
    yield f"{click.style(word, fg=colour, bold=True)}  {_line(graduation.experiment)}"
    rows = [
        ("held", f"{local_time(each.started)}  {each.id}, seed {each.seed}{_commit(each)}")
        for each in graduation.trials
    ]
    rows += [("missing", problem.message) for problem in graduation.problems]
    rows += [("warning", warning.message) for warning in graduation.warnings]
    yield from table([(name, inert(text)) for name, text in rows], "  ")


def _commit(trial: TrialResult) -> str:
    is_dirty = any(about.get("dirty") for about in trial.services.values())
    return f", at {trial.commit[:12]}{' with changes' if is_dirty else ''}" if trial.commit else ""


def _deadline(finding: Finding) -> str | None:
    return None if finding.status == "fixed" else finding.accepted_until or finding.due


def _status(finding: Finding) -> str:
    return click.style(finding.status + (", overdue" if finding.is_overdue else ""), fg=COLOURS[finding.status])


def _is_there(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False


def _line(text: str) -> str:
    return inert(" ".join(text.split()))

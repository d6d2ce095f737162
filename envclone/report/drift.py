"""A comparison with production, for a terminal and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from envclone.drift.tally import ASPECTS, Tally
from envclone.report.inert import inert
from envclone.report.tables import counted, table

SHOWN_SUBJECTS = 8


def drift_json(tally: Tally) -> dict[str, Any]:
    return {
        "ok": tally.exit_code == 0,
        "format": tally.format,
        "differences": [asdict(each) for each in tally.differences],
        "ignored": [asdict(each) for each in tally.ignored],
        "compared": {aspect: tally.compared[aspect] for aspect in ASPECTS if tally.compared[aspect]},
        "not_compared": [{"aspect": gap.aspect, "subject": gap.subject, "reason": gap.why} for gap in tally.gaps],
    }


def drift_lines(tally: Tally, export: str, *, is_profile_written: bool) -> Iterator[str]:
    yield f"Against {_cell(export)}, read as {tally.format}\n"
    if tally.differences:
        rows = [(d.aspect, d.subject, d.project or "-", d.production or "-") for d in tally.differences]
        yield from table([("", "", "project", "production"), *(list(map(_cell, row)) for row in rows)], "  ")
        yield ""
    if tally.gaps:
        yield "Not compared"
        yield from table(list(_gap_rows(tally)), "  ")
        yield ""
    yield from _hints(tally, is_profile_written)
    compared = ", ".join(f"{aspect} {count}" for aspect, count in drift_json(tally)["compared"].items())
    ignored = f"; {len(tally.ignored)} ignored" if tally.ignored else ""
    found = counted(len(tally.differences), "difference") if tally.differences else "No drift"
    if compared:
        yield f"Compared: {compared}."
    yield f"{found} in what could be compared{ignored}." if compared else f"Nothing could be compared{ignored}."


def _gap_rows(tally: Tally) -> Iterator[tuple[str, str]]:
    groups: dict[tuple[str, str], list[str]] = {}
    for gap in tally.gaps:
        groups.setdefault((gap.aspect, gap.why), []).extend(filter(None, [gap.subject]))
    for (aspect, why), subjects in groups.items():
        more = f" and {len(subjects) - SHOWN_SUBJECTS} more" if len(subjects) > SHOWN_SUBJECTS else ""
        yield aspect, _cell(f"{', '.join(subjects[:SHOWN_SUBJECTS])}{more}: {why}" if subjects else why)


def _hints(tally: Tally, is_profile_written: bool) -> Iterator[str]:
    named = {each.subject for each in tally.differences if each.aspect == "service"}
    named |= {gap.subject for gap in tally.gaps if gap.aspect == "service"}
    theirs = [each.subject for each in tally.differences if each.aspect == "service" and each.project is None]
    ours = sorted(named.difference(theirs), key=len, reverse=True)
    if pair := next(((real, own) for real in theirs for own in ours if own in real or real in own), None):
        yield _cell(f"If production's {pair[0]} is {pair[1]}, give `--map {'='.join(pair)}`, or set drift.names.")
    if any(each.aspect in ("latency", "errors") for each in tally.differences):
        first = "name the profile" if is_profile_written else "give `--write-profile FILE`, and name FILE"
        yield f"For edges like these, {first} as `edge_profile` in envclone.yaml."


def _cell(text: str) -> str:
    return inert(" ".join(text.split()))

"""Clones, for a terminal and as JSON."""

import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from envclone.clones.outside_faults import open_faults
from envclone.clones.registry import is_forsaken
from envclone.ledger.clones import ELSEWHERE, CloneRecord
from envclone.ledger.home import Home
from envclone.model.units import show_duration
from envclone.report.tables import coloured, counted, table


def _state(record: CloneRecord) -> str:
    if record.state != "removing" and is_forsaken(record):
        return "forsaken"
    return ELSEWHERE if record.machine == ELSEWHERE else record.state


def _faults(record: CloneRecord) -> int | None:
    return None if record.machine == ELSEWHERE else open_faults(Home.of_user(), record.id)


def _state_cell(record: CloneRecord) -> str:
    return coloured(_state(record)) + (f", {counted(faults, 'fault')}" if (faults := _faults(record)) else "")


def _time_left(record: CloneRecord) -> str:
    return show_duration(max(0, round(record.expires - time.time())))


def clone_json(record: CloneRecord) -> dict[str, Any]:
    created, expires = (datetime.fromtimestamp(moment, UTC) for moment in (record.created, record.expires))
    return {
        "name": record.name,
        "runtime": record.runtime,
        "sealed": record.sealed,
        "services": record.services,
        "project": record.project,
        "owner": record.owner,
        "state": _state(record),
        "faults": _faults(record),
        "created": created.isoformat(timespec="seconds"),
        "expires": expires.isoformat(timespec="seconds"),
    }


def clone_lines(record: CloneRecord, source: str | None = None) -> Iterator[str]:
    """`source` is what its state was copied from."""
    sealing = "sealed" if record.sealed else "not sealed"
    yield f"{record.name} is up for {_time_left(record)} ({record.runtime} runtime, {sealing})"
    endpoints = [
        (f"{service}.{product}", url)
        for service, about in record.services.items()
        for product, url in about["endpoints"].items()
    ]
    yield from table(endpoints, "  ")
    yield from (f"It runs {line}" for line in version_lines(record.services))
    if source:
        yield f"It has the data of {source}. Memory is not copied: each service started afresh."
    yield f"Remove it with: envclone down {record.name}"


def version_lines(services: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """Of the services that do not come from the working tree, by commit."""
    names: dict[str, list[str]] = {}
    for name, about in services.items():
        if ref := about.get("ref"):
            commit = about["commit"][:12]
            version = commit if about["commit"].startswith(ref) or name.endswith(f"@{ref}") else f"{ref} ({commit})"
            names.setdefault(f"{version} of {about['repository']}" if "repository" in about else version, []).append(
                name
            )
    yield from (f"{', '.join(those)} at {version}" for version, those in names.items())


def list_lines(records: Sequence[CloneRecord], *, with_project: bool) -> Iterator[str]:
    if not records:
        yield "No clones."
        return
    heading = ("NAME", "STATE", "OWNER", "TIME LEFT", "PROJECT" if with_project else "SERVICES")
    rows = [
        (r.name, _state_cell(r), r.owner, _time_left(r), r.project if with_project else ", ".join(r.services))
        for r in records
    ]
    yield from table([heading, *rows])

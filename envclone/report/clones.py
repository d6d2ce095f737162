"""Clones, for a terminal and as JSON."""

import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from envclone.clones.crashes import Crashed
from envclone.clones.outside_faults import open_faults
from envclone.clones.registry import is_forsaken
from envclone.ledger.clones import ELSEWHERE, CloneRecord
from envclone.ledger.home import Home
from envclone.model.errors import EnvcloneError
from envclone.model.units import show_duration
from envclone.report.tables import coloured, counted, table


def _state(record: CloneRecord) -> str:
    if record.state != "removing" and is_forsaken(record):
        return "forsaken"
    return ELSEWHERE if record.machine == ELSEWHERE else record.state


def _faults(record: CloneRecord) -> int | None:
    return None if record.machine == ELSEWHERE else open_faults(Home.of_user(), record.id)


def _state_cell(record: CloneRecord, crashed: Crashed) -> str:
    faults = f", {counted(count, 'fault')}" if (count := _faults(record)) else ""
    return coloured(_state(record)) + faults + (f", crashed: {' '.join(crashed)}" if crashed else "")


def _time_left(record: CloneRecord) -> str:
    return show_duration(max(0, round(record.expires - time.time())))


def clone_json(record: CloneRecord, crashed: Crashed = ()) -> dict[str, Any]:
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
        "crashed": None if crashed is None else list(crashed),
        "created": created.isoformat(timespec="seconds"),
        "expires": expires.isoformat(timespec="seconds"),
    }


def clone_lines(record: CloneRecord, source: str | None = None) -> Iterator[str]:
    """`source` is what its state was copied from."""
    sealing = "sealed" if record.sealed else f"not sealed: {_why_unsealed(record)}"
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


def _why_unsealed(record: CloneRecord) -> str:
    if record.runtime == "process":
        return "only containers can be"
    from envclone.clones.constellations import unpack
    from envclone.clones.live import LiveClone
    from envclone.policy.sealing import openings

    try:
        part = unpack(LiveClone(record, Home.of_user()).packed_constellation(), record.name)
    except EnvcloneError:
        return "it ended before it could say why"
    return "; ".join(openings(part)) or "the cluster does not enforce network policies"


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


def list_lines(records: Sequence[CloneRecord], crashed: Mapping[str, Crashed], *, with_project: bool) -> Iterator[str]:
    if not records:
        yield "No clones."
        return
    heading = ("NAME", "STATE", "OWNER", "TIME LEFT", "PROJECT" if with_project else "SERVICES")
    rows = [
        (
            r.name,
            _state_cell(r, crashed[r.id]),
            r.owner,
            _time_left(r),
            r.project if with_project else ", ".join(r.services),
        )
        for r in records
    ]
    yield from table([heading, *rows])

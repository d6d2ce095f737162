"""Snapshots, for a terminal and as JSON."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from envclone.clones.snapshot_manifest import Snapshot
from envclone.report.tables import table


def snapshot_json(snapshot: Snapshot) -> dict[str, Any]:
    return {
        "name": snapshot.name,
        "clone": snapshot.clone,
        "runtime": snapshot.runtime,
        "services": list(snapshot.services),
        "project": snapshot.project,
        "owner": snapshot.owner,
        "created": datetime.fromtimestamp(snapshot.created, UTC).isoformat(timespec="seconds"),
        "bytes": snapshot.size,
    }


def snapshot_lines(snapshot: Snapshot) -> Iterator[str]:
    yield f"{snapshot.name} has the data of {snapshot.clone} ({_size(snapshot.size)}). Memory is not copied."
    yield f"Start a clone from it with: envclone up --from {snapshot.name}"


def list_lines(snapshots: Sequence[Snapshot], *, with_project: bool) -> Iterator[str]:
    if not snapshots:
        yield "No snapshots."
        return
    heading = ("NAME", "TAKEN", "FROM", "RUNTIME", "SIZE", "PROJECT" if with_project else "SERVICES")
    rows = [
        (
            each.name,
            f"{datetime.fromtimestamp(each.created, UTC).astimezone():%Y-%m-%d %H:%M}",
            each.clone,
            each.runtime,
            _size(each.size),
            each.project if with_project else ", ".join(each.services),
        )
        for each in snapshots
    ]
    yield from table([heading, *rows])


def _size(count: int) -> str:
    unit, scale = next(pair for pair in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3), ("B", 1)) if max(count, 1) >= pair[1])
    return f"{count / scale:.1f}".removesuffix(".0") + f" {unit}"

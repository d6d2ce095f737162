"""Adding to a recording. One run seldom makes every request that the earlier ones did."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from envclone.clones.external.har_reading import Entry, read_entries
from envclone.clones.external.har_writing import CREATOR
from envclone.clones.external.replay import Key
from envclone.graph.external_plan import Origin
from envclone.model.errors import InputError, Location, Problem


class Merged(NamedTuple):
    lines: list[bytes]
    passed_over: int
    """How many requests got only errors this time, and keep their earlier replies."""


def earlier_entries(file: Path, shown_as: str) -> list[Entry]:
    """Raises InputError for a file that would be lost if it were written over."""
    if not os.path.exists(file) or not file.stat().st_size:  # noqa: PTH110 (it never raises)
        return []
    creator, entries = read_entries(file, shown_as)
    if creator != CREATOR:
        message = "was not recorded by envclone, so nothing is added to it; name another file in `record`, or delete it"
        raise InputError(Problem("invalid-har", message, Location(shown_as, 0)))
    return entries


def merge(earlier: Sequence[Entry], recorded: Sequence[Entry]) -> Merged:
    """A request's new replies take the place of its earlier ones, unless all are errors, as with an expired key."""
    # A running clone has written some of these already, perhaps before it knew of a credential in them.
    own = {_moment(entry) for entry in recorded}
    old = [(_request(entry), entry) for entry in earlier if _moment(entry) not in own]
    new = [(_request(entry), entry) for entry in recorded]
    requested = {request for request, _ in new}
    passed_over = (_succeeded(old) & requested) - _succeeded(new)
    entries = [entry for request, entry in old if request not in requested or request in passed_over]
    entries += [entry for request, entry in new if request not in passed_over]
    return Merged([json.dumps(entry.written).encode() for entry in entries], len(passed_over))


def _moment(entry: Entry) -> str:
    return repr([entry.written.get(key) for key in ("startedDateTime", "timings")])


def _request(entry: Entry) -> tuple[Origin | None, Key]:
    return entry.origin, Key.of(entry.request)


def _succeeded(entries: Sequence[tuple[tuple[Origin | None, Key], Entry]]) -> set[tuple[Origin | None, Key]]:
    return {request for request, entry in entries if entry.reply and entry.reply.status < 400}

"""Comparing a project with an export of production, and writing an edge profile from traces."""

import os
from collections.abc import Mapping
from pathlib import Path

from envclone.api.reading import sound_project
from envclone.api.writing import write_whole
from envclone.drift.comparison import compare
from envclone.drift.conditions import FEWEST_CALLS, Measured
from envclone.drift.exports.reading import read_export
from envclone.drift.profile_file import profile_text
from envclone.drift.tally import Tally
from envclone.graph.edge_profiles import Ends, required_profile
from envclone.load.documents import read_document
from envclone.model.errors import InputError, Location, Problem


def find_drift(root: Path, export: str, names: Mapping[str, str], profile_to: str | None) -> tuple[Tally, int]:
    """Also returns how many edges were written. The comparison is with the profile that the project has by then."""
    system, _ = sound_project(root)
    production = read_export(Path(export), export)
    written = 0
    if profile_to is not None:
        if production.calls is None:
            raise InputError(f"--write-profile needs OTLP traces, and {export} is read as {production.format}")
        measured = compare(system, production, None, names)[1]
        _write_profile(profile_to, measured)
        written = len(measured)
    return compare(system, production, required_profile(system), names)[0], written


def _write_profile(name: str, measured: Mapping[Ends, Measured]) -> None:
    def refusal(message: str) -> InputError:
        return InputError(Problem("unwritable", message, Location(name)))

    if not measured:
        why = f"no edge of the project has {FEWEST_CALLS} calls in the traces"
        raise refusal(f"is not written, since {why}; if their names differ, give --map THEIRS=OURS")
    if os.path.lexists(name) and not _is_profile(Path(name)):
        raise refusal("exists and is not an edge profile; choose another name")
    try:
        write_whole(Path(name), profile_text(measured).encode())
    except OSError as error:
        raise refusal(f"cannot be written: {error.strerror}") from None


def _is_profile(path: Path) -> bool:
    try:
        data = read_document(path).data
    except InputError:
        return False
    return data is None or (isinstance(data, dict) and list(data) == ["edges"])

"""Saving what contracts are to consume, so that a project which was sound stays so."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from envclone.api.contract_edits import UnsafeEditError, use_line, with_use
from envclone.api.reading import read_project
from envclone.api.writing import write_whole


class Addition(NamedTuple):
    file: str
    key: str
    settings: dict[str, str]

    def refused(self, why: object) -> str:
        return f"{self.file} was not edited: {why}. Put this under `consumes`: {use_line(self.key, self.settings)}"


def add_to_contracts(root: Path, additions: Sequence[Addition]) -> tuple[list[str], list[str]]:
    """The files that were edited, and a note for each addition that is left to the user."""
    originals: dict[str, bytes] = {}
    made, notes = [], []
    for addition in additions:
        path = root / addition.file
        try:
            before = path.read_bytes()
            if (after := with_use(before, addition.key, addition.settings)) != before:
                write_whole(path, after)
                originals.setdefault(addition.file, before)
                made.append(addition)
        except UnsafeEditError as error:
            notes.append(addition.refused(error))
        except OSError as error:
            notes.append(addition.refused(error.strerror))
    if made and (problems := read_project(root)[2]):
        for name, content in originals.items():
            write_whole(root / name, content)
        return [], [*notes, *(addition.refused(problems[0].message) for addition in made)]
    return list(originals), notes

"""The clones that commit messages made. A note outlives its clone, so that the next one gets the same ports."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Note:
    clone_id: str
    branch: str
    ports: dict[str, int]


def read_notes(path: Path) -> dict[str, Note]:
    """By the clone's name. They are only a convenience, so a damaged file counts as none."""
    try:
        return {name: Note(**note) for name, note in json.loads(path.read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def write_notes(path: Path, notes: dict[str, Note]) -> None:
    draft = path.with_suffix(".new")
    draft.write_text(json.dumps({name: asdict(note) for name, note in notes.items()}))
    draft.replace(path)

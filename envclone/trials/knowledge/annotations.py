"""What people add to the journal. Entries are only ever added, so two journals merge as a union."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

from envclone.ledger.journal import Entries
from envclone.trials.knowledge.finding import as_iso


@dataclass(frozen=True)
class Annotation:
    id: str
    made: float
    kind: str
    """`note`, `assign` or `accept`. Those of a later envclone are kept, and have no effect."""
    subject: str
    """The id of the trial or the finding."""
    by: str
    text: str
    """The note, the change, or the reason."""
    owner: str | None = None
    until: float | None = None
    """When the change is due, or the acceptance ends."""


@dataclass(frozen=True)
class Note:
    id: str
    trial: str
    made: str
    by: str
    text: str


def read_annotations(entries: Entries) -> Iterator[Annotation]:
    known = {part.name for part in fields(Annotation)}
    return (Annotation(**{key: record[key] for key in known & record.keys()}) for record in entries.annotations())


def read_notes(entries: Entries) -> list[Note]:
    notes = (each for each in read_annotations(entries) if each.kind == "note")
    return [Note(each.id, each.subject, as_iso(each.made), each.by, each.text) for each in notes]

"""Following a JSON path in a reply."""

from typing import Any, NamedTuple, Protocol

from envclone.faults.places import Step
from envclone.hub.rewriting.document import Document, Slot


class Finder(Protocol):
    def find(self, document: Any) -> list[Any]: ...


class PlainPath(NamedTuple):
    steps: tuple[Step, ...]

    def find(self, document: Any) -> list[Any]:
        return [slot.value for slot in _AsWritten(document).find(self.steps)]


class _AsWritten(Document):
    """Unlike `mutate`, a check does not look inside text that holds more JSON."""

    def open(self, slot: Slot) -> Slot:
        return slot

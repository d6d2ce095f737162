"""Notes of what the engine is creating. It finishes a call whose caller was killed, and shows nothing till then."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Creation:
    kind: str
    """containers, networks or volumes."""
    name: str | None
    image: str | None = None


@contextmanager
def noted(folder: Path, creation: Creation) -> Iterator[None]:
    """The note stays unless the engine has answered."""
    note = folder / os.urandom(8).hex()
    note.write_text(json.dumps([creation.kind, creation.name, creation.image]))
    yield
    note.unlink(missing_ok=True)


def unanswered(folder: Path) -> dict[Path, Creation]:
    found = {}
    for note in folder.glob("*"):
        # A note that was not finished was never followed by its call.
        with suppress(OSError, ValueError):
            found[note] = Creation(*json.loads(note.read_bytes()))
    return found

"""The comparisons and searches that are under way. Their trials are not journalled, so a halt finds them here."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from envclone.ledger.home import Home

NOTE = "search.json"


def note_search(scratch: Path, project: str, experiment: str, runner: str) -> None:
    """In a scratch folder, which goes with its maker. Raises OSError."""
    (scratch / NOTE).write_text(json.dumps({"project": project, "experiment": experiment, "runner": runner}))


def noted_searches(home: Home) -> Iterator[tuple[str, str, str]]:
    """Each one's project, experiment, and the process that runs it, or ran it."""
    for path in home.scratch.glob(f"*/{NOTE}"):
        with suppress(OSError, ValueError, KeyError):
            note = json.loads(path.read_text())
            yield note["project"], note["experiment"], note["runner"]

"""Where the trials of unfinished comparisons are kept, and for how long."""

import time
from contextlib import suppress
from pathlib import Path

from envclone.ledger.home import Home

KEPT_SECONDS = 7 * 86400.0


def comparisons_folder(home: Home) -> Path:
    return home.path / "comparisons"


def forget_old_comparisons(home: Home) -> None:
    for path in comparisons_folder(home).glob("*.jsonl"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > KEPT_SECONDS:
                path.unlink()

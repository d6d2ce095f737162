"""The trials of a comparison that has not finished, kept so that it can go on."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

from envclone.ledger.comparisons import comparisons_folder, forget_old_comparisons
from envclone.ledger.home import Home
from envclone.trials.comparing.entrants import BEST_FIRST, Outcome

FORMAT = 1


class Saved:
    """A line for the seed, and then one for each trial. With no file, it remembers nothing."""

    def __init__(self, file: BinaryIO | None, seed: int) -> None:
        self.seed, self._file = seed, file
        self._outcomes: dict[str, Outcome] = {}
        if file:
            self._read(file)

    def take(self, key: str) -> Outcome | None:
        return self._outcomes.pop(key, None)

    def add(self, key: str, outcome: Outcome) -> None:
        self._write({"trial": key, **asdict(outcome)})

    def discard(self) -> None:
        """A comparison that has finished is not resumed: to run it again is to ask for new trials."""
        if self._file:
            Path(self._file.name).unlink(missing_ok=True)
            self._file = None

    def _read(self, file: BinaryIO) -> None:
        """Up to the first line that is damaged, as a kill or a full disk can leave the last one."""
        file.seek(0)
        sound = 0
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            for line in file:
                row = json.loads(line)
                if not line.endswith(b"\n") or not (row["verdict"] in BEST_FIRST if sound else row["format"] == FORMAT):
                    break
                if sound:
                    key = row.pop("trial")
                    self._outcomes[key] = Outcome(**row)
                else:
                    self.seed = int(row["seed"])
                sound += len(line)
        file.truncate(sound)
        if not sound:
            self._write({"format": FORMAT, "seed": self.seed})

    def _write(self, row: dict[str, object]) -> None:
        if self._file:
            # It only saves time later, so it is no reason to stop now.
            with suppress(OSError):
                os.write(self._file.fileno(), json.dumps(row).encode() + b"\n")


@contextmanager
def saved_trials(home: Home, key: str, seed: int) -> Iterator[Saved]:
    """`seed` is for a comparison that starts anew. If the same one is running, this one does not share its trials."""
    home.create()
    folder, file = comparisons_folder(home), None
    with suppress(OSError):
        folder.mkdir(mode=0o700, exist_ok=True)
        forget_old_comparisons(home)
        file = open(folder / f"{key}.jsonl", "a+b", opener=lambda path, flags: os.open(path, flags, 0o600))  # noqa: SIM115
    if file is None:
        yield Saved(None, seed)
        return
    with file:
        yield Saved(file if _lock(file) else None, seed)


def _lock(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True

"""The ends of the services' logs, at a cost that does not grow with the logs."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path

from envclone.ledger.details import Log

MOST_LINES, WIDEST_LINE = 50, 500
BYTES_OF_ONE, BYTES_OF_ALL = 16 << 10, 128 << 10
READ_PER_KEPT = 4
CLOCK = re.compile(r"\d\d:\d\d:\d\d(?:[.,]\d+)?")
COLOURING = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def tails_of(logs: Mapping[str, Path], redact: Callable[[str], str]) -> list[Log]:
    size, tails = min(BYTES_OF_ONE, BYTES_OF_ALL // max(len(logs), 1)), []
    for label, path in logs.items():
        with suppress(OSError):
            tails.append(_tail(label, path, size, redact))
    return tails


def _tail(label: str, path: Path, size: int, redact: Callable[[str], str]) -> Log:
    with path.open("rb") as file:
        start = file.seek(max(0, file.seek(0, os.SEEK_END) - size * READ_PER_KEPT))
        text = file.read(size * READ_PER_KEPT).decode(errors="replace")
    # Half a line may hold half a secret: the first was cut here, and the last may still be being written.
    *lines, unfinished = COLOURING.sub("", text).split("\n")
    # Or the requests of the recovery would push out what was logged during the fault.
    runs = [list(run) for _, run in groupby(lines[1:] if start else lines, key=partial(CLOCK.sub, ""))]
    kept: list[str] = []
    for run in reversed(runs[-MOST_LINES:]):
        line = redact(run[-1].rstrip("\r"))
        line = line if len(line) <= WIDEST_LINE else f"{line[:WIDEST_LINE]}…"
        kept.append(f"{line}  [{len(run)} times]" if run[1:] and line else line)
        if (size := size - len(kept[-1].encode())) < 0:
            kept.pop()
            break
    return Log(label, tuple(reversed(kept)), is_cut=bool(start or unfinished) or len(kept) < len(runs))

"""Reading services' logs, and keeping them within bounds."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

BLOCK = 1 << 16
LONGEST_LINE = 1 << 20
EXCERPT_LINES, EXCERPT_WIDTH = 15, 500
LARGEST_LOG, KEPT_OF_LOG = 64 << 20, 8 << 20
CUT_NOTE = b"[envclone dropped the lines before this one, since the log had grown too large]\n"


def excerpt(log: Path, redact: Callable[[str], str]) -> str:
    """The last lines, indented to stand under a message."""
    lines = [redact(line)[:EXCERPT_WIDTH] for _, line in read_logs({"": log}, EXCERPT_LINES)]
    return "".join(f"\n  | {line}" for line in lines)


def read_logs(
    logs: Mapping[str, Path], tail: int | None = None, keep_following: Callable[[], bool] | None = None
) -> Iterator[tuple[str, str]]:
    """Each log's label with each of its lines, one log after another, and then as they come."""
    with ExitStack() as stack:
        files: dict[str, BinaryIO] = {}
        while True:
            following = keep_following is not None and keep_following()
            for label in [label for label in logs if label not in files]:  # Its service may be yet to start.
                with suppress(FileNotFoundError):
                    files[label] = stack.enter_context(logs[label].open("rb"))
                    files[label].seek(0 if tail is None else _start_of_last(tail, files[label]))
            for label, file in files.items():
                if file.tell() > os.fstat(file.fileno()).st_size:  # It has been cut.
                    file.seek(_start_of_last(1, file))
                while line := file.readline(LONGEST_LINE):
                    if following and not line.endswith(b"\n") and len(line) < LONGEST_LINE:
                        file.seek(-len(line), os.SEEK_CUR)  # Half a line may hold half a secret.
                        break
                    yield label, line.decode(errors="replace").rstrip("\r\n")
            if not following:
                return
            tail = None
            time.sleep(0.1)


def cut_if_large(log: Path) -> None:
    """In place, since its service has it open. A line that is written at that very moment may be lost."""
    with suppress(OSError):
        if (size := log.stat().st_size) > LARGEST_LOG:
            with log.open("a+b", buffering=0) as file:
                file.seek(size - KEPT_OF_LOG)
                kept = file.read(KEPT_OF_LOG).partition(b"\n")[2]  # Half a line may hold half a secret.
                kept += file.read(KEPT_OF_LOG)
                file.truncate(0)
                file.write(CUT_NOTE + kept)


def _start_of_last(lines: int, file: BinaryIO) -> int:
    end = file.seek(0, os.SEEK_END)
    position = end - 1  # The last line's own newline does not count.
    while lines and position > 0:
        start = file.seek(max(0, position - BLOCK))
        block = file.read(position - start)
        cut = len(block)
        while (cut := block.rfind(b"\n", 0, cut)) >= 0:
            if (lines := lines - 1) == 0:
                return start + cut + 1
        position = start
    return 0 if lines else end

"""Reading services' logs."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

BLOCK = 1 << 16
LONGEST_LINE = 1 << 20
EXCERPT_LINES, EXCERPT_WIDTH = 15, 500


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
        for label, path in logs.items():
            with suppress(FileNotFoundError):
                files[label] = stack.enter_context(path.open("rb"))
                files[label].seek(0 if tail is None else _start_of_last(tail, files[label]))
        while True:
            following = keep_following is not None and keep_following()
            for label, file in files.items():
                while line := file.readline(LONGEST_LINE):
                    if following and not line.endswith(b"\n") and len(line) < LONGEST_LINE:
                        file.seek(-len(line), os.SEEK_CUR)  # Half a line may hold half a secret.
                        break
                    yield label, line.decode(errors="replace").rstrip("\r\n")
            if not following:
                return
            time.sleep(0.1)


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

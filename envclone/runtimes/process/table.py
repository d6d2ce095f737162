"""The machine's processes, as far as is needed to tell whose they are.

Linux's /proc is read directly, which takes a fifth of the time that psutil does. Every clone's end waits for it.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

MARK_VARIABLE = "ENVCLONE_MARK"
KERNEL_THREAD = 0x200000


class Entry(NamedTuple):
    pid: int
    parent: int
    group: int
    mark: str
    outputs: list[str]
    """The files that are its standard output and error. A reader such as `tail` has a log on another descriptor."""


def process_table() -> Iterator[Entry]:
    return from_proc() if os.access("/proc/self/stat", os.R_OK) else from_psutil()


def from_proc() -> Iterator[Entry]:
    prefix = f"\0{MARK_VARIABLE}=".encode()
    for pid in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
        if not fields or int(fields[6]) & KERNEL_THREAD:
            continue
        mark = (b"\0" + _read(f"/proc/{pid}/environ")).partition(prefix)[2].partition(b"\0")[0]
        outputs = []
        for descriptor in "12":
            with suppress(OSError):
                outputs.append(os.readlink(f"/proc/{pid}/fd/{descriptor}").removesuffix(" (deleted)"))  # noqa: PTH115
        yield Entry(int(pid), int(fields[1]), int(fields[2]), os.fsdecode(mark), outputs)


def _read(path: str) -> bytes:
    """Empty if the process has gone, or is another user's."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.read()
    except OSError:
        return b""


def from_psutil() -> Iterator[Entry]:
    import psutil

    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process, mark, outputs = psutil.Process(pid), "", []
            with suppress(psutil.Error):
                mark = process.environ().get(MARK_VARIABLE, "")
                outputs = [file.path for file in process.open_files() if file.fd in (1, 2)]
            yield Entry(pid, process.ppid(), os.getpgid(pid), mark, outputs)

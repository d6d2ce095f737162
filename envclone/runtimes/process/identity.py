"""Naming a process so that the name never comes to mean another: its pid with its start time."""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path


def identify(pid: int) -> str | None:
    """None if there is no such process, or only its zombie."""
    started = _linux_start(pid) if sys.platform == "linux" else _portable_start(pid)
    return None if started is None else f"{pid}:{started}"


def identify_self() -> str:
    return identify(os.getpid()) or f"{os.getpid()}:"


@cache
def this_machine() -> str:
    """The same for all processes that see each other under the same pids, also after a restart."""
    try:
        namespace = Path("/proc/self/ns/pid").readlink()
    except OSError:
        return sys.platform
    with suppress(OSError):
        if machine := Path("/etc/machine-id").read_text().strip():
            return f"{machine[:12]} {namespace}"
    return f"{os.uname().nodename} {namespace}"


def pid_of(identity: str) -> int:
    return int(identity.partition(":")[0])


def is_running(identity: str) -> bool:
    return identify(pid_of(identity)) == identity


def send_signal(identity: str, signal_number: int) -> None:
    if is_running(identity):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid_of(identity), signal_number)


def _linux_start(pid: int) -> str | None:
    # Clock ticks since boot, unlike a time of day, do not move when the clock is set.
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return None
    state, threads, start_ticks = fields[0], int(fields[17]), int(fields[19])
    # A process whose first thread has gone shows as a zombie while the others still hold its files.
    return None if state in b"ZX" and threads <= 1 else f"{start_ticks}:{_boot_id()}"


@cache
def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
    except OSError:
        return ""


def _portable_start(pid: int) -> str | None:
    import psutil

    try:
        process = psutil.Process(pid)
        # The time by which psutil itself tells processes apart. `create_time()` moves when the clock is set.
        started = getattr(process, "_ident", (pid, None))[1] or process.create_time()
        return None if process.status() == psutil.STATUS_ZOMBIE else f"{started:.2f}"
    except psutil.Error:
        return None

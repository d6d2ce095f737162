"""What a starting service is doing, as the system sees it."""

from contextlib import suppress
from dataclasses import dataclass


@dataclass(frozen=True)
class Activity:
    listening: frozenset[int]
    cpu_seconds: float
    is_busy: bool


def observe(pid: int) -> Activity:
    """Of a process and its descendants."""
    import psutil

    listening, cpu_seconds, is_busy = set[int](), 0.0, False
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                cpu_seconds += sum(process.cpu_times()[:4])
                is_busy |= process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
                listening |= {c.laddr[1] for c in process.net_connections("tcp") if c.status == psutil.CONN_LISTEN}
    return Activity(frozenset(listening), cpu_seconds, is_busy)

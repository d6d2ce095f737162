"""Limits on the CPU and memory of a process and all that it starts. Without cgroups, a thread keeps watch."""

import signal
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from envclone.runtimes.process.family import Family
from envclone.runtimes.process.identity import is_running, pid_of, send_signal

CPU_TICK, MEMORY_TICK = 0.01, 0.05
PERIOD = 0.1
"""As in the kernel's quota, a share that was not used is kept for this long."""
SEARCH_EVERY = 0.25


def memory_of(identity: str) -> int:
    """What could not be given back to the system, with pages that are shared split among those who share them."""
    if not is_running(identity):
        return 0
    with suppress(OSError):
        lines = Path(f"/proc/{pid_of(identity)}/smaps_rollup").read_text().splitlines()
        if held := [int(line.split()[1]) for line in lines if line.startswith(("Pss_Anon:", "Pss_Shmem:"))]:
            return sum(held) << 10
    import psutil

    with suppress(psutil.Error):
        return int(psutil.Process(pid_of(identity)).memory_info().rss)
    return 0


def _cpu_seconds(identity: str) -> float:
    """With that of the children that it has waited for, so that a sum does not lose those that end."""
    import psutil

    with suppress(psutil.Error):
        return float(sum(psutil.Process(pid_of(identity)).cpu_times()[:4]))
    return 0.0


class Governor(ABC):
    """Its methods block."""

    def __init__(self, family: Callable[[], Family]) -> None:
        self.bites = 0
        """How often it has stopped or killed anything."""
        self._family = family
        self._searched: tuple[Family | None, float] = (None, 0.0)
        self._found: set[str] = set()
        self._lifted = threading.Event()
        self._thread: threading.Thread | None = None
        self._limit = 0.0

    def set(self, limit: float | None) -> None:
        if limit is not None:
            self._limit = limit
            if self._thread is None:
                self._lifted.clear()
                self._searched, self._found = (None, 0.0), {*self._family().members()}
                self._prepare()
                self._thread = threading.Thread(target=self._govern, daemon=True)
                self._thread.start()
        elif self._thread:
            self._lifted.set()
            self._thread.join()
            self._thread = None

    def _members(self) -> frozenset[str]:
        family, (searched, moment) = self._family(), self._searched
        if family is not searched or time.monotonic() - moment > SEARCH_EVERY:
            self._found, self._searched = family.members(), (family, time.monotonic())
        return frozenset(self._found)

    @abstractmethod
    def _prepare(self) -> None: ...

    @abstractmethod
    def _govern(self) -> None: ...


class CpuGovernor(Governor):
    """Stops the processes whenever they have used more than their share, as cpulimit does."""

    def __init__(self, family: Callable[[], Family]) -> None:
        super().__init__(family)
        self._is_paused, self._pausing = False, threading.Lock()
        self._used = 0.0

    def note_pause(self, is_paused: bool) -> None:
        """Nothing is continued while another fault holds the processes."""
        with self._pausing:
            self._is_paused = is_paused

    def _prepare(self) -> None:
        self._used = sum(map(_cpu_seconds, self._found))

    def _govern(self) -> None:
        credit, then, stopped = PERIOD * self._limit, time.monotonic(), frozenset[str]()
        try:
            while not self._lifted.wait(CPU_TICK):
                members, now = self._members(), time.monotonic()
                used = sum(map(_cpu_seconds, members))
                credit = min(credit + (now - then) * self._limit - max(0, used - self._used), PERIOD * self._limit)
                then, self._used = now, used
                if credit < 0:
                    self.bites += bool(members)
                    stopped |= members
                    for member in members:
                        send_signal(member, signal.SIGSTOP)
                else:
                    self._continue(stopped)
                    stopped = frozenset()
        finally:
            self._continue(stopped)

    def _continue(self, stopped: frozenset[str]) -> None:
        with self._pausing:
            for member in () if self._is_paused else stopped:
                send_signal(member, signal.SIGCONT)


class MemoryGovernor(Governor):
    """Kills the largest of the processes while together they hold too much, as the kernel's OOM killer does."""

    victim: str | None = None

    def _prepare(self) -> None:
        held = {member: memory_of(member) for member in self._members()}
        if sum(held.values()) > self._limit:
            self.victim = max(held, key=lambda member: held[member])
            self.bites += 1
            send_signal(self.victim, signal.SIGKILL)
            self._found.discard(self.victim)

    def _govern(self) -> None:
        while not self._lifted.wait(MEMORY_TICK):
            self._prepare()

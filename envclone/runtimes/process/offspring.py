"""The processes that a keeper has started, however they have hidden, apart from some that are to be left alone."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from envclone.runtimes.process.family import Family
from envclone.runtimes.process.identity import pid_of
from envclone.runtimes.process.table import Entry, process_table

STOP_SECONDS = 5.0


@dataclass(frozen=True)
class Offspring(Family):
    """Its mark is the clone's id, and its founders are the warden and the keeper.

    A command of `run` or `exec` is no member, though it has the clone's mark: it may be the very one that asks.
    """

    services: Collection[str] = ()
    spared: Collection[Family] = ()

    def members(self) -> set[str]:
        table = list(process_table())
        # The keeper's own helpers, such as git and ssh, have the bare id.
        found = self.among([process for process in table if process.mark != self.mark or self._founded(process)])
        pids = set(map(pid_of, found))
        ours = [process for process in table if process.pid in pids]
        return found.difference(*(family.among(ours) for family in self.spared))

    def _founded(self, process: Entry) -> bool:
        return process.pid in map(pid_of, self.founders)

    def _claims(self, process: Entry) -> bool:
        clone, _, part = process.mark.partition("/")
        return (clone == self.mark and part.rpartition("/")[0] in self.services) or self._writes_log(process)


def wait_until_stopped(identities: Collection[str]) -> None:
    """A thread that is in the middle of a write stops only after it. Only Linux tells."""
    deadline = time.monotonic() + STOP_SECONDS
    while (identities := list(filter(_is_at_work, identities))) and time.monotonic() < deadline:
        time.sleep(0.001)


def _is_at_work(identity: str) -> bool:
    with suppress(OSError, IndexError):
        threads = Path(f"/proc/{pid_of(identity)}/task").glob("*/stat")
        return any(stat.read_bytes().rpartition(b")")[2].split()[0] in b"RSD" for stat in threads)
    return False

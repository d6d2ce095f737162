"""Finding and ending every process that descends from some that we started, however it has hidden."""

import os
import signal
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from envclone.runtimes.process.identity import identify, is_running, pid_of, send_signal
from envclone.runtimes.process.table import Entry, process_table

KILL_SECONDS = 10


@dataclass(frozen=True)
class Family:
    """No one sign is enough: `setsid` leaves the group, a daemon its parent, and nginx overwrites its environment."""

    mark: str
    """Members have this in MARK_VARIABLE, alone or followed by a slash and more."""
    founders: Collection[str] = ()
    """Identities of processes. Their descendants and process groups are members too."""
    log: Path | None = None
    """Whatever has this file, or one in this folder, as its output is a member."""

    def members(self) -> set[str]:
        """The identities of those alive, except this process and its ancestors."""
        return self.among(process_table())

    def among(self, table: Iterable[Entry]) -> set[str]:
        founders = {pid_of(identity) for identity in self.founders if is_running(identity)}
        found, parents, children = set(founders), {}, defaultdict(list)
        for process in table:
            parents[process.pid] = process.parent
            children[process.parent].append(process.pid)
            if process.group in founders or self._claims(process):
                found.add(process.pid)
        unvisited = list(found)
        while unvisited:
            newcomers = set(children[unvisited.pop()]) - found
            found |= newcomers
            unvisited += newcomers
        pid = os.getpid()
        while pid:
            found.discard(pid)
            pid = parents.pop(pid, 0)
        return {identity for pid in found if (identity := identify(pid))}

    def _claims(self, process: Entry) -> bool:
        return self._writes_log(process) or f"{process.mark}/".startswith(f"{self.mark}/")

    def _writes_log(self, process: Entry) -> bool:
        return self.log is not None and any(f"{path}/".startswith(f"{self.log}/") for path in process.outputs)

    def signal(self, signal_number: int) -> set[str]:
        members = self.members()
        for member in members:
            send_signal(member, signal_number)
        return members

    def freeze(self) -> None:
        frozen: set[str] = set()
        # Again and again, since one may have forked between the search and the signal.
        while newcomers := self.signal(signal.SIGSTOP) - frozen:
            frozen |= newcomers

    def end(self, first_signal: int, grace: float, spare: Collection[str] = ()) -> set[str]:
        """Signal all, and kill what is left after `grace` seconds. Returns those that would not die."""
        signal_number, deadline = first_signal, time.monotonic() + grace
        give_up = deadline + KILL_SECONDS
        members = self.members().difference(spare)
        while members and time.monotonic() < give_up:
            # Founders first, or a wrapper could see its child die and exit before its own handler has run.
            for member in sorted(members, key=lambda identity: identity not in self.founders):
                send_signal(member, signal_number)
                send_signal(member, signal.SIGCONT)
            members = wait_until_gone(members, deadline)
            signal_number, deadline = signal.SIGKILL, give_up
            # Those seen before stay members, though the parent that vouched for them has gone.
            members |= self.members().difference(spare)
        return members


def wait_until_gone(identities: Collection[str], deadline: float) -> set[str]:
    """Returns those still running at the deadline, which is on the monotonic clock."""
    pause = 0.001
    while (left := set(filter(is_running, identities))) and time.monotonic() < deadline:
        time.sleep(pause)
        identities, pause = left, min(pause * 1.2, 0.05)
    return left

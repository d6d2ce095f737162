"""Signal, stop and limit the processes of another container of this pod, whose id is the argument.

An order may have `signal`, `frozen`, `share` and `memory`. Each is answered with the counts and the memory held.
A running pod's limits cannot be lifted again, so this keeps watch for the kernel.
What is in force stays so when the stream is cut, until another of these takes over.
"""

import json
import os
import select
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

TICK, PERIOD, STOP_SECONDS = 0.01, 0.1, 5.0
STATE, PARENT, TIMES, STARTED = 0, 1, slice(11, 15), 19
AT_REST = "TtZXD"


def text_of(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def every_pid() -> list[int]:
    return [int(path.name) for path in Path("/proc").iterdir() if path.name.isdigit()]


def held_by(pid: int) -> int:
    lines = text_of(pid, "status").splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(("RssAnon:", "RssShmem:"))) << 10


def send(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


class Minder:
    def __init__(self, container: str) -> None:
        self.container = container
        self.is_frozen = self.is_held_back = False
        self.share: float | None = None
        self.memory: int | None = None
        self.throttled = self.kills = 0
        self.credit = self.used = self.then = 0.0

    def members(self) -> dict[int, list[str]]:
        """Each with the fields of its stat that follow its name."""
        stats = ((pid, text_of(pid, "stat")) for pid in every_pid() if self.container in text_of(pid, "cgroup"))
        return {pid: fields for pid, stat in stats if (fields := stat.rpartition(")")[2].split())}

    def obey(self, order: dict[str, Any]) -> dict[str, Any]:
        members = self.members()
        if (name := order.get("signal")) and members:
            first = min(members, key=lambda pid: (members[pid][PARENT] != "0", int(members[pid][STARTED]), pid))
            send([first, *members] if name == "SIGKILL" else [first], signal.Signals[name])
        if "frozen" in order:
            self.is_frozen = order["frozen"]
            if self.is_frozen:
                self.stop()
            else:
                self.let_go()
        if "share" in order:
            self.share = order["share"]
            self.credit, self.used, self.then = PERIOD * (self.share or 0), cpu_seconds(members), time.monotonic()
            self.let_go()
        self.memory = order.get("memory", self.memory)
        held = sum(map(held_by, members))
        return {"pids": list(members), "held": held, "throttled": self.throttled, "kills": self.kills}

    def stop(self) -> None:
        """One may start another before its signal reaches it."""
        deadline = time.monotonic() + STOP_SECONDS
        send(self.members(), signal.SIGSTOP)
        while running := [pid for pid, fields in self.members().items() if fields[STATE] not in AT_REST]:
            if time.monotonic() > deadline:
                raise TimeoutError(0, "its processes do not stop")
            send(running, signal.SIGSTOP)
            time.sleep(TICK / 10)

    def let_go(self) -> None:
        self.is_held_back = False
        if not self.is_frozen:
            send(self.members(), signal.SIGCONT)

    def govern(self) -> None:
        members = self.members()
        if self.memory and sum((held := {pid: held_by(pid) for pid in members}).values()) > self.memory:
            self.kills += 1
            say(killing=True)  # First, since this ends with the pod.
            send([max(held, key=lambda pid: held[pid])], signal.SIGKILL)
        if self.share:
            now, used = time.monotonic(), cpu_seconds(members)
            earned = (now - self.then) * self.share - max(0, used - self.used)
            self.credit, self.used, self.then = min(self.credit + earned, PERIOD * self.share), used, now
            if self.credit < 0:
                self.throttled += 1
                self.is_held_back = True
                send(members, signal.SIGSTOP)
            elif self.is_held_back:
                self.let_go()


def cpu_seconds(members: dict[int, list[str]]) -> float:
    return sum(int(ticks) for fields in members.values() for ticks in fields[TIMES]) / os.sysconf("SC_CLK_TCK")


def say(**report: object) -> None:
    with suppress(OSError):
        os.write(1, json.dumps(report).encode() + b"\n")


def take_over() -> None:
    ours = [text_of(os.getpid(), name) for name in ("cgroup", "cmdline")]
    others = (pid for pid in every_pid() if pid not in (os.getpid(), os.getppid()))
    send([pid for pid in others if [text_of(pid, name) for name in ("cgroup", "cmdline")] == ours], signal.SIGKILL)


def main(container: str) -> None:
    if os.fork():  # Some runtimes kill a command whose stream is cut, but not what it has started.
        os.wait()
        return
    take_over()
    minder, unread, inputs = Minder(container), b"", [0]
    try:
        while inputs or minder.share or minder.memory:
            if not select.select(inputs, [], [], TICK if minder.share else 5 * TICK if minder.memory else None)[0]:
                minder.govern()
                continue
            if not (data := os.read(0, 4096)):
                inputs = []
            *orders, unread = (unread + data).split(b"\n")
            for order in orders:
                say(**minder.obey(json.loads(order)))
    except OSError as error:
        say(error=f"its processes could not be signalled: {error.strerror}")


if __name__ == "__main__":
    main(sys.argv[1])

"""Fail with ENOSPC each write that would make a file grow, in some folders. No space is used.

It traces the system calls of a service's processes, as strace does. The kernel lets go of them if it dies.
An order has `paths`, and the first also `pids` (none in a container) and `spared`. Each is answered by `mode`, and the
first refusal under a path by `refused`.
"""

import ctypes
import errno
import json
import os
import select
import signal
import stat
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

SYSCALL, GETREGSET, SETREGSET, SEIZE, INTERRUPT, LISTEN, GET_INFO = 24, 0x4204, 0x4205, 0x4206, 0x4207, 0x4208, 0x420E
FOLLOW_ALL = 0x1F  # Tell system calls from signals, and follow fork, vfork, clone and exec.
ANY_CHILD, AT_SYSCALL, EVENT_STOP, ENTRY = 0x40000000, signal.SIGTRAP | 0x80, 128, 1
REGISTERS, ARM_SYSCALL = 1, 0x404
INFO = struct.Struct("=B3xI16xq6q")
X86_64, ARM64 = 0xC000003E, 0xC00000B7
CALLS = "write writev pwrite pwritev pwritev2 ftruncate fallocate sendfile splice copy_file_range".split()  # noqa: SIM905
NUMBERS = {
    X86_64: dict(zip((1, 20, 18, 296, 328, 77, 285, 40, 275, 326), CALLS, strict=True)),
    ARM64: dict(zip((64, 66, 68, 70, 287, 46, 47, 71, 76, 285), CALLS, strict=True)),
}
RESULT_REGISTER, X86_SYSCALL_REGISTER = {X86_64: 10, ARM64: 0}, 15
FREES_SPACE, RWF_APPEND, MOST_VECTORS = 0x0A, 0x10, 1024
NOT_ON_DISK = ("/proc/", "/sys/", "/dev/", "/memfd:")
LOOK_EVERY = 0.02


def say(**report: object) -> None:
    os.write(1, json.dumps(report).encode() + b"\n")


def status_of(pid: int) -> dict[str, str]:
    try:
        lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
    except OSError:
        return {}
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def numbered(folder: str) -> list[int]:
    try:
        return [int(path.name) for path in Path(folder).iterdir() if path.name.isdigit()]
    except OSError:
        return []


def mounts_of(pid: int) -> Path | None:
    try:
        return Path(f"/proc/{pid}/ns/mnt").readlink()
    except (FileNotFoundError, ProcessLookupError):
        return None


def processes(known: set[int]) -> set[int]:
    """With their descendants."""
    parents = {pid: int(status_of(pid).get("PPid", 0)) for pid in numbered("/proc")}
    while children := {pid for pid, parent in parents.items() if parent in known} - known:
        known = known | children
    return known


def end_of_write(tid: int, name: str, args: list[int], descriptor: int, size: int) -> int:
    """How long the file would be at least."""
    if name == "ftruncate":
        return args[1]
    if name == "fallocate":
        return 0 if args[1] & FREES_SPACE else args[2] + args[3]
    _, position, _, flags = Path(f"/proc/{tid}/fdinfo/{descriptor}").read_text().split()[:4]
    start, length = int(position), args[2]
    if name.startswith("pwrite") and args[3] >= 0:
        start = args[3]
    if "writev" in name:
        length = sum(words_at(tid, args[1], 2 * min(max(args[2], 0), MOST_VECTORS))[1::2])
    elif name == "sendfile":
        length = args[3]
    elif name in ("splice", "copy_file_range"):
        start, length = words_at(tid, args[3], 1)[0] if args[3] else start, args[4]
    if int(flags, 8) & os.O_APPEND or (name == "pwritev2" and args[5] & RWF_APPEND):
        start = size
    return start + length if length else 0


def words_at(tid: int, address: int, count: int) -> tuple[int, ...]:
    with Path(f"/proc/{tid}/mem").open("rb", buffering=0) as memory:
        return struct.unpack(f"={count}q", os.pread(memory.fileno(), 8 * count, address))


class Tracer:
    def __init__(self, spared: list[str]) -> None:
        self.paths: list[str] = []
        self.reported: set[str] = set()
        self.failing: set[int] = set()
        """Threads inside a call that has been cancelled, and whose result is still to be set."""
        self._spared = (*NOT_ON_DISK, *(f"{path}/" for path in spared))
        self._info = ctypes.create_string_buffer(INFO.size)
        self._ptrace = ctypes.CDLL(None, use_errno=True).ptrace
        self._ptrace.argtypes = [ctypes.c_long] * 4

    def ask(self, request: int, tid: int, address: int = 0, data: int = 0) -> None:
        if self._ptrace(request, tid, address, data) < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    def attach(self, pids: set[int]) -> None:
        """Again and again, since one may have forked or started a thread between the search and the seizure."""
        seen: set[int] = set()
        while fresh := {tid for pid in processes(pids) for tid in numbered(f"/proc/{pid}/task")} - seen:
            seen |= fresh
            for tid in fresh:
                try:
                    self.ask(SEIZE, tid, 0, FOLLOW_ALL)
                    self.ask(INTERRUPT, tid)
                except OSError:
                    status = status_of(tid)
                    if status and status["State"][0] not in "ZX" and int(status["TracerPid"]) != os.getpid():
                        raise

    def step(self) -> None:
        """Let one stopped thread go on."""
        tid = status = 0
        with suppress(ChildProcessError):
            tid, status = os.waitpid(-1, ANY_CHILD | os.WNOHANG)
        if not tid:
            signal.sigtimedwait([signal.SIGCHLD], LOOK_EVERY)
        elif not os.WIFSTOPPED(status):
            self.failing.discard(tid)
        else:
            number, event = os.WSTOPSIG(status), status >> 16
            with suppress(ProcessLookupError):  # It has been killed.
                if number == AT_SYSCALL:
                    self._at_syscall(tid)
                is_paused = event == EVENT_STOP and number != signal.SIGTRAP
                self.ask(LISTEN if is_paused else SYSCALL, tid, 0, 0 if event or number == AT_SYSCALL else number)

    def _at_syscall(self, tid: int) -> None:
        self.ask(GET_INFO, tid, INFO.size, ctypes.addressof(self._info))
        moment, machine, number, *args = INFO.unpack(self._info.raw)
        if tid in self.failing:
            self.failing.remove(tid)
            self._set(tid, REGISTERS, RESULT_REGISTER[machine], -errno.ENOSPC)
        elif moment == ENTRY and (name := NUMBERS.get(machine, {}).get(number)):
            if not (full := set(self._full_for(tid, name, args))):
                return
            self._set(tid, *((REGISTERS, X86_SYSCALL_REGISTER) if machine == X86_64 else (ARM_SYSCALL, 0)), -1)
            self.failing.add(tid)
            for path in full - self.reported:
                say(refused=path)
            self.reported |= full

    def _full_for(self, tid: int, name: str, args: list[int]) -> Iterator[str]:
        descriptor = args[2 if name in ("splice", "copy_file_range") else 0] & 0xFFFFFFFF
        link = f"/proc/{tid}/fd/{descriptor}"
        # A call with a bad descriptor or address is the kernel's to refuse.
        with suppress(OSError, struct.error, OverflowError):
            file = os.readlink(link) + "/"  # noqa: PTH115 (this runs for each write, and Path is slow)
            full = [path for path in self.paths if file.startswith(path.rstrip("/") + "/")]
            if full and not file.startswith(self._spared) and stat.S_ISREG((about := Path(link).stat()).st_mode):
                yield from full if end_of_write(tid, name, args, descriptor, about.st_size) > about.st_size else ()

    def _set(self, tid: int, kind: int, index: int, value: int) -> None:
        registers = (ctypes.c_long * 64)()
        vector = (ctypes.c_long * 2)(ctypes.addressof(registers), ctypes.sizeof(registers))
        self.ask(GETREGSET, tid, kind, ctypes.addressof(vector))
        registers[index] = value
        self.ask(SETREGSET, tid, kind, ctypes.addressof(vector))


def read_order() -> Any:
    """None at the end. Byte by byte, so that `select` sees what is left."""
    line = b""
    while (byte := os.read(0, 1)) not in (b"", b"\n"):
        line += byte
    return json.loads(line) if byte else None


def trace(tracer: Tracer, order: Any) -> None:
    while order:
        tracer.paths, tracer.reported = order["paths"], set()
        say(mode="traced")
        has_order = False
        while not has_order:
            until = time.monotonic() + LOOK_EVERY
            while time.monotonic() < until:
                tracer.step()
            has_order = bool(select.select([0], [], [], 0)[0])
        order = read_order()
    tracer.paths, give_up = [], time.monotonic() + 10 * LOOK_EVERY
    while tracer.failing and time.monotonic() < give_up:
        tracer.step()


def main() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    order = read_order()
    pids = set(order.get("pids") or (pid for pid in numbered("/proc") if mounts_of(pid) == mounts_of(1)))
    tracer = Tracer(order.get("spared", []))
    try:
        tracer.attach(pids)
    except PermissionError:
        say(mode="forbidden")
        return
    trace(tracer, order)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        say(error=f"its writes could not be intercepted: {error.strerror}")

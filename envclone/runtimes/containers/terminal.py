"""Giving a command in a container this process's streams, terminal and signals."""

import os
import select
import signal
import termios
import threading
import tty
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from typing import Protocol

from envclone.runtimes.containers.background import started
from envclone.runtimes.containers.marks import MARK

OUR_FAILURE, CANNOT_RUN, NOT_FOUND = 125, 126, 127
ENDING_SECONDS, LAST_WORDS_SECONDS = 10.0, 0.2
Events = SimpleQueue[signal.Signals | None]
"""Signals, and None once the command has ended."""


class NotStartedError(Exception):
    """With the container runtime's own words."""


class Command(Protocol):
    def send(self, data: bytes) -> None: ...

    def end_input(self) -> None: ...

    def resize(self, size: os.terminal_size) -> None: ...

    def output(self) -> Iterator[tuple[int, bytes]]:
        """Pieces, each with the number of its stream. This or `exit_code` may raise NotStartedError."""

    def exit_code(self) -> int: ...


def relay(
    program: str,
    variables: Mapping[str, str],
    start: Callable[[Mapping[str, str], bool], Command],
    end: Callable[[str, str], object],
) -> int:
    """`start` gets the variables, and whether it has a terminal. `end` gets a signal's name and the command's mark."""
    events, mark, is_tty = Events(), os.urandom(8).hex(), os.isatty(0) and os.isatty(1)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGWINCH):
        signal.signal(number, lambda number, _: events.put(signal.Signals(number)))
    with ExitStack() as stack:
        if is_tty:
            stack.enter_context(_raw_terminal())
        command = start({**variables, MARK: mark}, is_tty)
        threading.Thread(target=_pass_input, args=(command,), daemon=True).start()
        result: Future[int] = started(_pass_output, command, events)
        result.add_done_callback(lambda _: events.put(None))
        event: signal.Signals | None = signal.SIGWINCH
        while event == signal.SIGWINCH:
            if is_tty:
                command.resize(os.get_terminal_size(1))
            event = events.get()
        if event:
            wait([started(end, event.name.removeprefix("SIG"), f"{MARK}={mark}")], ENDING_SECONDS)
            wait([result], LAST_WORDS_SECONDS)
            return 128 + event
    try:
        return result.result()
    except NotStartedError as error:
        code, reason = _start_failure(program, str(error))
        say(f"cannot run {program!r}: {reason}")
        return code


def say(text: str) -> None:
    with suppress(OSError):
        _write(2, f"envclone: {text}\n".encode(errors="replace"))


def _pass_input(command: Command) -> None:
    with suppress(OSError):
        while select.select([0], [], []) and (data := os.read(0, 1 << 16)):
            command.send(data)
    command.end_input()


def _pass_output(command: Command, events: Events) -> int:
    pieces = command.output()
    for number, data in pieces:
        try:
            _write(min(number, 2), data)
        except OSError:
            events.put(signal.SIGPIPE)
            # Output that nobody takes holds up the runtime's other work on this container.
            deque(pieces, maxlen=0)
    return command.exit_code()


def _start_failure(program: str, words: str) -> tuple[int, str]:
    if "executable file not found" in words or f"stat {program}: no such file" in words:
        return NOT_FOUND, "the container has no such command"
    reason = words.strip().removesuffix(": unknown").rpartition("process: ")[2].rpartition("caused: ")[2]
    return CANNOT_RUN, "permission denied" if "permission denied" in words else reason


@contextmanager
def _raw_terminal() -> Iterator[None]:
    before = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSADRAIN)
    try:
        yield
    finally:
        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSADRAIN, before)


def _write(descriptor: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:
            select.select([], [descriptor], [])

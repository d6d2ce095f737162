"""A process for one long job.

A thread could not be interrupted, and would share an interpreter's lock with the load that it times.
"""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from envclone.clones import channel
from envclone.mcp.call import LOOK_EVERY, Call
from envclone.mcp.terms import Terms
from envclone.model.errors import CloneError, EnvcloneError

Given = TypeVar("Given")
Made = TypeVar("Made")

START = "import sys; sys.path[:] = sys.argv[1:]; from envclone.mcp.worker import main; main()"
WIND_DOWN_SECONDS = 90.0


def in_worker(job: Callable[[Terms, Given, Call], Made], terms: Terms, given: Given, call: Call) -> Made:
    """Returns once the worker has gone, and its clones with it. It is interrupted when this process ends, too."""
    call.stop_if_cancelled()
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            worker = subprocess.Popen(
                [sys.executable, "-P", "-c", START, *sys.path],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                # A client that has waited long enough kills the server's process group.
                start_new_session=True,
            )
        try:
            with suppress(ConnectionError):
                ours.sendall(channel.encode((job, terms, given)))
            made: Made = _outcome(ours, call)
            return made
        finally:
            with suppress(OSError):
                ours.shutdown(socket.SHUT_RDWR)
            worker.wait()


def _outcome(line: socket.socket, call: Call) -> Any:
    poll = select.poll()
    poll.register(line, select.POLLIN)
    while True:
        call.stop_if_cancelled()
        if not poll.poll(LOOK_EVERY * 1000):
            continue
        try:
            kind, content = channel.receive(line)
        except EOFError:
            raise CloneError("the process that did the work was killed, so there is no result") from None
        if kind == "progress":
            call.progress(*content)
        elif kind == "failed":
            raise content
        else:
            return content


class _Relay(Call):
    def __init__(self, line: socket.socket) -> None:
        super().__init__()
        self._line, self._sending = line, threading.Lock()

    def progress(self, subject: str, text: str, done: bool) -> None:
        self.send("progress", (subject, text, done))

    def send(self, kind: str, content: object) -> None:
        with self._sending, suppress(OSError):
            self._line.sendall(channel.encode((kind, content)))


def main() -> None:
    line = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    relay = _Relay(line)
    with suppress(KeyboardInterrupt, EOFError):
        job, terms, given = channel.receive(line)
        threading.Thread(target=_interrupt_when_unwanted, args=(line,), daemon=True).start()
        terms.bind_process()
        outcome: tuple[str, object]
        try:
            outcome = "done", job(terms, given, relay)
        except EnvcloneError as error:
            outcome = "failed", error
        except Exception as error:
            outcome = "failed", as_bug(error)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        relay.send(*outcome)


def as_bug(error: BaseException) -> EnvcloneError:
    traceback.print_exception(error)
    return EnvcloneError(f"this is a bug in envclone: {error!r}")


def _interrupt_when_unwanted(line: socket.socket) -> None:
    with suppress(OSError):
        line.recv(1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    time.sleep(WIND_DOWN_SECONDS)
    os._exit(1)  # Which cuts the lifelines of its clones.

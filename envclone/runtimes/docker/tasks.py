"""Pulls and builds run in threads, each only once, and all stop when the caller does."""

import json
import socket
import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from requests import Response

from envclone.runtimes.docker.client import hijack

T = TypeVar("T")
Tell = Callable[[str], None]


class Stopped(Exception):
    """Nobody waits for this work any more."""


class Tasks:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._futures: dict[Hashable, Future[Any]] = {}
        self._interrupts: list[Callable[[], object]] = []
        self.is_stopped = False

    def once(self, identity: Hashable, work: Callable[[], T]) -> Future[T]:
        with self._lock:
            if identity not in self._futures:
                self._futures[identity] = Future()
                # A pool would make the interpreter wait for a registry that does not answer.
                threading.Thread(target=_fulfil, args=(self._futures[identity], work), daemon=True).start()
            return self._futures[identity]

    def check(self) -> None:
        if self.is_stopped:
            raise Stopped

    def stop(self) -> None:
        with self._lock:
            self.is_stopped = True
            for interrupt in self._interrupts:
                with suppress(OSError):
                    interrupt()

    @contextmanager
    def interrupted_by(self, interrupt: Callable[[], object]) -> Iterator[None]:
        with self._lock:
            self.check()
            self._interrupts.append(interrupt)
        try:
            yield
        finally:
            with self._lock:
                self._interrupts.remove(interrupt)
        self.check()

    def events(self, response: Response) -> Iterator[dict[str, Any]]:
        """What the engine reports of a pull or a build. It gives up either when the connection ends."""
        _, sock = hijack(response)
        with response, self.interrupted_by(lambda: socket.socket.shutdown(sock, socket.SHUT_RDWR)):
            yield from (json.loads(line) for line in response.iter_lines(1 << 16) if line.strip())


def _fulfil(future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)

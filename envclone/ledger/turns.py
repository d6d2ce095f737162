"""A queue of processes, served in the order in which they joined it, whichever of them is quicker afterwards."""

import fcntl
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


class Turn:
    """A numbered file, locked for as long as its process lives. So one that is killed holds nobody up."""

    def __init__(self, queue: Path) -> None:
        queue.mkdir(mode=0o700, parents=True, exist_ok=True)
        numbering = os.open(queue, os.O_RDONLY)
        try:
            fcntl.flock(numbering, fcntl.LOCK_EX)
            numbers = [int(path.name) for path in queue.iterdir() if path.name.isdecimal()]
            self._path = queue / str(max(numbers, default=0) + 1)
            self._ahead = [os.open(queue / str(number), os.O_RDONLY) for number in numbers if _is_held(queue, number)]
            self._own = os.open(self._path, os.O_CREAT | os.O_RDWR, 0o600)
            fcntl.flock(self._own, fcntl.LOCK_EX)
        finally:
            os.close(numbering)

    @property
    def descriptors(self) -> list[int]:
        """What a forked process must keep open in order to have this turn."""
        return [self._own, *self._ahead]

    def wait(self, on_delay: Callable[[], None]) -> None:
        if not all(map(_is_over, self._ahead)):
            on_delay()
        for earlier in self._ahead:
            fcntl.flock(earlier, fcntl.LOCK_SH)

    def end(self) -> None:
        for descriptor in self.descriptors:
            os.close(descriptor)


def _is_over(ticket: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(ticket, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return True
    return False


def _is_held(queue: Path, number: int) -> bool:
    """The file of a turn that is over is removed."""
    path = queue / str(number)
    with path.open("rb") as ticket:
        if not _is_over(ticket.fileno()):
            return True
    path.unlink()
    return False

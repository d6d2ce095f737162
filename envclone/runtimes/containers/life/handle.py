"""What a replica's life asks of its container, wherever that runs."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from envclone.model.container import Hook

KILLED = 137


class NotRunError(Exception):
    """A command could not be run in a container, for this reason."""


@dataclass(frozen=True)
class Exit:
    code: int | None
    """None if nobody could say."""
    story: str
    """Continues a sentence that starts with the service's name."""


class Handle(ABC):
    def __init__(self, name: str, log: Path) -> None:
        self.name, self._log = name, log
        self.is_out_of_memory = False
        """It is being killed in the place of the kernel's OOM killer."""
        self.memory_kills = 0
        self.start_seconds = 0.0
        """How long its last start took, which tells how busy the machine is."""
        self.thawed = asyncio.Event()
        self.thawed.set()

    @abstractmethod
    async def launch(self) -> asyncio.Task[Exit]:
        """The task ends once the container has, and all its output is in the log. Raises StartError."""

    @abstractmethod
    def detach(self) -> None:
        """The container is about to be replaced by another of its name."""

    @abstractmethod
    async def signal(self, name: str) -> None: ...

    @abstractmethod
    async def pause(self) -> None: ...

    @abstractmethod
    async def unpause(self) -> None: ...

    @abstractmethod
    async def run(self, hook: Hook, timeout: float) -> tuple[int | None, bytes]:
        """The exit code, or None if it took too long, and the end of the output. Raises NotRunError."""

    @abstractmethod
    async def cpu_seconds(self) -> float | None: ...

    @abstractmethod
    async def has_processes(self) -> bool:
        """It knows of an end sooner than the task of `launch` does."""

    async def prepare(self) -> None:  # noqa: B027
        """Do beforehand whatever would make a signal or a pause late."""

    def append(self, output: bytes) -> None:
        # A full disk must not stop the reading, or the container would block on its next line.
        with suppress(OSError), self._log.open("ab") as log:
            log.write(output)

    def _exit(self, code: int, *, was_out_of_memory: bool) -> Exit:
        if was_out_of_memory or self.is_out_of_memory:
            self.memory_kills += 1
            return Exit(code, f"ran out of memory and was killed (exit code {code})")
        return Exit(code, f"exited with code {code}{' (SIGKILL)' if code == KILLED else ''}")

"""What the keeper needs of a runtime: one running copy of a service that it can start, break and heal."""

from collections.abc import Mapping
from typing import Protocol

from envclone.model.errors import Location

Address = tuple[str, int]
STOP_GRACE = 10.0
"""How long a service has to end by itself, as under Docker."""


class StartError(Exception):
    """An instance did not come up. The message continues a sentence that starts with its name."""

    location: Location | None = None
    """The line to blame, if it is not the service's own."""


class Instance(Protocol):
    @property
    def is_alive(self) -> bool: ...

    async def start(self) -> None:
        """Begin to run, without waiting for readiness. Also after `stop`, with the same addresses and data."""

    async def ready(self) -> Mapping[str, Address]:
        """Wait until it serves, and return where each product is. For a job, wait until it has succeeded."""

    async def ended(self) -> str | None:
        """Wait until it has ended, and say how. None if it has only finished its work, as a Compose service may."""

    async def stop(self, signal_name: str) -> None:
        """End it and all that it started: with that signal, and by force if it does not go."""

    async def freeze(self) -> None: ...

    async def thaw(self) -> None: ...


class FaultError(Exception):
    """A fault could not be applied or undone. The message is the reason."""

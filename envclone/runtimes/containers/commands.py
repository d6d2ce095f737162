"""A fault's command in a container."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from envclone.model.container import Hook
from envclone.runtimes.containers.life.handle import Handle, NotRunError
from envclone.runtimes.containers.marks import END_MARKED, MARK
from envclone.runtimes.protocol import FaultError

LONGEST_COMMAND, LONGEST_ENDING = 86400.0, 60.0


class ContainerExecution:
    def __init__(self, handle: Handle, arguments: Sequence[str], variables: Mapping[str, str]) -> None:
        self._handle, self._mark = handle, os.urandom(8).hex()
        self._hook = Hook(tuple(arguments), environment={**variables, MARK: self._mark})

    async def result(self) -> tuple[int, bytes]:
        try:
            code, output = await self._handle.run(self._hook, LONGEST_COMMAND)
        except NotRunError as error:
            raise FaultError(f"the command could not be run: {error}") from None
        return 1 if code is None else code, output

    async def end(self) -> None:
        with suppress(NotRunError):  # The container has ended, and the command with it.
            await self._handle.run(Hook(("sh", "-c", END_MARKED, "sh", "KILL", f"{MARK}={self._mark}")), LONGEST_ENDING)

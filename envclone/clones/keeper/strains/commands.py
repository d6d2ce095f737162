"""A user's command in a service, and the one that undoes it."""

import asyncio
from collections.abc import Mapping

from envclone.clones.keeper.replica import Replica
from envclone.clones.keeper.strains.strain import OnReplica
from envclone.clones.keeper.wiring import Wiring
from envclone.clones.redaction import Redactor
from envclone.faults.service import RunCommand
from envclone.model.references import Command, expand_command
from envclone.model.units import show_duration
from envclone.runtimes.body import Execution
from envclone.runtimes.protocol import FaultError

SHOWN_OUTPUT = 300
LOOK_EVERY = 0.02


class Commands:
    """Runs them as `envclone exec` would."""

    def __init__(self, replica: Replica, instance: tuple[str, int], wiring: Wiring) -> None:
        self._replica, self._instance, self._wiring = replica, instance, wiring

    def prepare(self, command: Command, variables: Mapping[str, str]) -> Execution:
        service, number = self._instance
        arguments, values = expand_command(command, self._wiring.lookup(service, number))
        products = self._wiring.product_variables(service if self._replica.body.is_contained else None)
        return self._replica.body.execution(arguments, {**products, **variables, **values})

    async def complete(
        self, execution: Execution, name: str, limit: float, lifted: asyncio.Event | None = None
    ) -> None:
        """Raises FaultError unless it succeeds, or is cut short by `lifted`."""
        running, lifting = (
            asyncio.create_task(execution.result()),
            asyncio.create_task((lifted or asyncio.Event()).wait()),
        )
        await asyncio.wait([running, lifting], timeout=limit, return_when=asyncio.FIRST_COMPLETED)
        lifting.cancel()
        if not running.done():
            running.cancel()
            await execution.end()
            if not (lifted and lifted.is_set()):
                raise FaultError(f"`{name}` had not finished after {show_duration(limit)}")
            return
        try:
            code, output = running.result()
        except FaultError as error:
            raise FaultError(f"`{name}`: {error}") from None
        if code:
            # Masked before it is cut, since half a secret would not be known.
            text = Redactor(self._wiring.hidden)(output.decode(errors="replace"))
            last = "".join(c if c.isprintable() else " " for c in text.strip().rpartition("\n")[2])[:SHOWN_OUTPUT]
            raise FaultError(f"`{name}` exited with code {code}{': ' * bool(last)}{last}")


class CommandPair(OnReplica):
    _harms_a_start = False

    def __init__(self, kind: str, replica: Replica, wanted: RunCommand, commands: Commands) -> None:
        super().__init__(kind, replica)
        self._wanted, self._commands = wanted, commands
        self._run: Execution | None = None
        self._lifted = asyncio.Event()
        self._has_succeeded = False

    @property
    def fired(self) -> int:
        return self._has_succeeded

    @property
    def why_idle(self) -> str | None:
        return "it was lifted before `run` had finished" if self._run else None

    def interrupt(self) -> None:
        self._lifted.set()

    async def _apply(self) -> None:
        if not self._replica.body.can_run:
            raise FaultError("`run` needs its container, which is paused or not running")
        self._run = self._commands.prepare(self._wanted.run, {})
        await self._commands.complete(self._run, "run", self._wanted.timeout, self._lifted)
        self._has_succeeded = not self._lifted.is_set()

    async def _undo(self) -> None:
        if self._run is None:
            return
        try:
            if self._wanted.undo:
                await self._await_container()
                undo = self._commands.prepare(self._wanted.undo, {})
                await self._commands.complete(undo, "undo", self._wanted.timeout)
        finally:
            # Only what `run` has left. What `undo` leaves may be the very thing that `run` stopped.
            await self._run.end()

    async def _await_container(self) -> None:
        """Another fault may hold it down or paused."""
        try:
            async with asyncio.timeout(self._wanted.timeout):
                if not self._replica.body.can_run:
                    await asyncio.shield(self._replica.revive())
                while not self._replica.body.can_run:
                    await asyncio.sleep(LOOK_EVERY)
        except TimeoutError:
            self._replica.when_running(self._undo_late)
            raise FaultError("`undo` needs its container, which is paused or not running; it runs later") from None

    async def _undo_late(self) -> None:
        try:
            execution = self._commands.prepare(self._wanted.undo or (), {})
            await self._commands.complete(execution, "undo", self._wanted.timeout)
        except FaultError as error:
            self._replica.remarks.append(f"was left as a fault had made it: {error}")

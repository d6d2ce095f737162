"""Rotating a secret: first at its owner, and when the fault ends at all that use it."""

import asyncio
from collections.abc import Iterable
from typing import TYPE_CHECKING

from envclone.clones.keeper.replica import Replica
from envclone.clones.keeper.strains.commands import Commands
from envclone.faults.service import RenewSecret

if TYPE_CHECKING:
    from envclone.clones.keeper.fleet import Fleet

NEW_VALUE = "ENVCLONE_NEW_SECRET"
RUN_SECONDS = 30.0
# Short, since many a container's first process ignores SIGTERM, and a lift waits for these.
OWNER_GRACE, CONSUMER_GRACE = 2.0, 0.3


class Rotation:
    failure = why_idle = None

    def __init__(self, wanted: RenewSecret, owner: str, fleet: "Fleet") -> None:
        self.fired = 0
        self._wanted, self._owner, self._fleet, self._secrets = wanted, owner, fleet, fleet.rotating
        self._key = (owner, str(wanted.secret))
        self._is_pending = False

    async def begin(self) -> None:
        replicas = self._replicas([self._owner])
        async with self._secrets.turn:
            value = self._secrets.new_value()
            if self._wanted.run:
                await self._tell_owner(value)
            if self._key not in self._fleet.wiring.secrets:
                from envclone.cloud.rotation import put_new_secret

                await asyncio.to_thread(
                    put_new_secret, self._fleet.cloud.url, *self._secrets.in_cloud(*self._key), value
                )
                self.fired = 1
                await _restarted(replicas, OWNER_GRACE)
                return
            self._secrets.begin(self._key, value)
            self._is_pending = True
            self.fired = await _restarted(replicas, OWNER_GRACE)

    def interrupt(self) -> None:
        """Half a rotation could leave the owner with a value that nobody knows."""

    async def end(self) -> None:
        if self._is_pending:
            await _restarted(self._replicas(self._secrets.end(self._key)), CONSUMER_GRACE)

    async def _tell_owner(self, value: str) -> None:
        commands = Commands(self._fleet.replicas[self._owner, 1], (self._owner, 1), self._fleet.wiring)
        await commands.complete(commands.prepare(self._wanted.run or (), {NEW_VALUE: value}), "run", RUN_SECONDS)

    def _replicas(self, services: Iterable[str]) -> list[Replica]:
        wanted = set(services)
        return [replica for (name, _), replica in self._fleet.replicas.items() if name in wanted]


async def _restarted(replicas: list[Replica], grace: float) -> int:
    return sum(await asyncio.gather(*(replica.restart(grace) for replica in replicas)))

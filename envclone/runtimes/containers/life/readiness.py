"""Whether one run of a container is ready, by the best sign that its service gives."""

import asyncio
import re
import time
from collections.abc import Callable, Set
from dataclasses import dataclass, field

from envclone.graph.plan import ServicePlan
from envclone.hub.tunnel.remote import RemoteHub
from envclone.model.units import show_duration
from envclone.runtimes.containers.life.handle import Handle
from envclone.runtimes.containers.life.health import Check, await_health
from envclone.runtimes.containers.life.ports import Ports, listed, localhost_hint
from envclone.runtimes.containers.life.quiet import Quiet
from envclone.runtimes.process.instance import SETTLE_LEAST, SETTLE_MOST
from envclone.runtimes.process.readiness import pauses
from envclone.runtimes.protocol import StartError

QUIET_WITH_NO_PORT_OPEN = 20.0
BUSY_AT_MOST = 20.0
"""For one that never goes quiet, though it owes no port."""
QUIET_WINDOW = 0.5
TELL_AFTER = 1.0
LATEST_NEWS = 30.0
TRIES_OF_A_MISSING_CHECK, SHOWN_FAILURE = 3, 10
NOT_THERE = re.compile(r"^exited with code 12[67]\b|executable file not found|: (command )?not found$")


@dataclass
class Readiness:
    service: ServicePlan
    handle: Handle
    hub: RemoteHub
    address: str | None
    """None where the hub cannot see it, as on the host's network."""
    ports: Ports
    tell: Callable[[str], None]
    began: float = field(default_factory=time.monotonic)
    check_is_missing: asyncio.Event = field(default_factory=asyncio.Event)
    """The health check's program is not there, as curl often is not."""
    last_complaint: str = ""
    _failures: int = 0
    _told: set[str] = field(default_factory=set)

    async def promises_kept(self, deadline: float) -> None:
        waiting, naps = dict(self.ports.promised if self.address else {}), pauses()
        complaints: dict[int, str] = {}
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                while waiting:
                    for port in await self._open_among(waiting.keys()):
                        if complaint := await self._ask(port, waiting[port]):
                            complaints[port] = complaint
                        else:
                            del waiting[port]
                    if waiting:
                        self._say(_cause(waiting.keys(), complaints))
                        await asyncio.sleep(next(naps))
        except TimeoutError:
            cause = _cause(waiting.keys(), complaints) + await localhost_hint(self.handle, waiting.keys() - complaints)
            limit = show_duration(self.service.ready_within)
            raise StartError(f"was not ready after {limit}: {cause}; run.ready_within sets that limit") from None

    async def healthy(self, check: Check) -> None:
        likely = self.ports.expected | self.ports.exposed | check.ports if self.address else frozenset()
        await await_health(check, self.handle, likely, self._open_among, self._note_failure)

    async def settled(self) -> str | None:
        """For one without a health check. Returns a doubt, if there is one."""
        if self.address and self.service.from_compose and self.ports.expected:
            return await self._listening()
        if not (self.address and self.ports.promised):
            await self._survived()
        if self.ports.promised and not self.address:
            return f"is on none of the clone's networks, so its ports ({listed(self.ports.promised)}) were not checked"
        return None

    async def _listening(self) -> str | None:
        closed, naps, since = set(self.ports.expected), pauses(), time.monotonic()
        with Quiet(self.handle, QUIET_WINDOW) as quiet:
            while closed := closed - await self._open_among(closed):
                waited = time.monotonic() - since
                if not self.ports.declared or self.ports.declared - closed:
                    if quiet.is_quiet or waited >= min(BUSY_AT_MOST, self.service.ready_within):
                        await self._confirm_alive()
                        break
                elif quiet.seconds >= QUIET_WITH_NO_PORT_OPEN or waited >= self.service.ready_within:
                    await self._confirm_alive()
                    hint = await localhost_hint(self.handle, self.ports.declared)
                    return f"opened none of its ports ({listed(self.ports.declared)}){hint}"
                self._say(_cause(closed, {}))
                await asyncio.sleep(next(naps))
        return None

    async def _survived(self) -> None:
        """With no port to ask, wait until it has stopped working at its start, when most crashes happen."""
        with Quiet(self.handle, SETTLE_LEAST / 2) as quiet:
            while not quiet.is_quiet and time.monotonic() - self.began < SETTLE_MOST:
                await asyncio.sleep(0.02)
        await self._confirm_alive()

    async def _confirm_alive(self) -> None:
        """One that has ended is quiet too. The news of its exit then cancels this wait."""
        deadline = time.monotonic() + LATEST_NEWS
        while not await self.handle.has_processes() and time.monotonic() < deadline:
            await asyncio.sleep(0.5)

    async def _open_among(self, ports: Set[int]) -> set[int]:
        return set(await self.hub.open_ports(str(self.address), sorted(ports)))

    async def _ask(self, port: int, path: str | None) -> str | None:
        return await self.hub.ask(str(self.address), port, path) if path else None

    def _note_failure(self, complaint: str) -> None:
        self.last_complaint, self._failures = complaint, self._failures + 1
        if self._failures >= TRIES_OF_A_MISSING_CHECK and NOT_THERE.search(complaint):
            self.check_is_missing.set()
        # Its words may differ each time.
        self._say(
            f"its health check {complaint}"
            if self._failures == SHOWN_FAILURE
            else "its health check has not passed yet"
        )

    def _say(self, reason: str) -> None:
        if reason not in self._told and time.monotonic() - self.began >= TELL_AFTER:
            self._told.add(reason)
            self.tell(reason)


def _cause(waiting: Set[int], complaints: dict[int, str]) -> str:
    causes = [complaints[port] for port in sorted(waiting) if port in complaints]
    if silent := waiting - complaints.keys():
        causes.append(f"nothing listens on port{'s' * (len(silent) > 1)} {listed(silent)}")
    return "; ".join(causes)

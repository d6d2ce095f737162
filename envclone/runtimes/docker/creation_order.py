"""Containers are created all at once, but for the few that borrow from another or share a volume with it."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from envclone.graph.plan import ServicePlan
from envclone.model.container import Container, named_service
from envclone.runtimes.protocol import StartError


class CreationOrder:
    def __init__(self, services: Mapping[str, ServicePlan], containers: Mapping[str, Container]) -> None:
        """`containers` are those that will be created."""
        self._services, self._containers = services, containers
        self._created: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._volumes: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def check(self, service: str) -> None:
        for lender, what in self._lenders(service).items():
            if lender not in self._containers:
                raise StartError(f"shares the {what} of {lender}, which has no container in this clone")

    @contextmanager
    def announcing(self, service: str, number: int) -> Iterator[None]:
        """Also on a failure, so that no other waits for ever."""
        try:
            yield
        finally:
            if number == 1:
                self.announce(service)

    def announce(self, service: str) -> None:
        self._created[service].set()

    @asynccontextmanager
    async def turn(self, service: str) -> AsyncIterator[None]:
        """The engine fills a volume from the first image that mounts it, and trips when two do so at once."""
        volumes = self._named_volumes(service)
        sharers = [other for other in self._upstream(service) if volumes & self._named_volumes(other)]
        for earlier in (*self._lenders(service), *sharers):
            if service not in self._upstream(earlier):
                await self._created[earlier].wait()
        async with AsyncExitStack() as locks:
            for volume in sorted(volumes):
                await locks.enter_async_context(self._volumes[volume])
            yield

    def _lenders(self, service: str) -> dict[str, str]:
        container = self._containers[service]
        modes = {
            "network": container.network_mode,
            "processes": container.options.get("pid"),
            "memory": container.options.get("ipc"),
        }
        lenders = {source: "volumes" for source, _ in container.volumes_from if not source.startswith("container:")}
        return lenders | {lender: what for what, mode in modes.items() if (lender := named_service(mode))}

    def _named_volumes(self, service: str) -> set[str]:
        mounts = self._containers[service].mounts if service in self._containers else ()
        return {mount.source for mount in mounts if mount.kind == "volume" and mount.source}

    def _upstream(self, service: str) -> set[str]:
        found: set[str] = set()
        waiting = [service]
        while waiting:
            name = waiting.pop()
            direct = {*self._services[name].waits_for, *(self._lenders(name) if name in self._containers else ())}
            waiting += (fresh := (direct & self._services.keys()) - found)
            found |= fresh
        return found

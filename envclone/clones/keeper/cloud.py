"""A clone's AWS emulator. Whichever kind it is, it is reached at one port of the host's loopback, past the hub."""

import asyncio
import socket
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from envclone.clones import removal
from envclone.clones.keeper.hubs import CloneHub
from envclone.clones.keeper.processes import Processes
from envclone.clones.keeper.replica import Replica
from envclone.clones.keeper.wiring import Wiring
from envclone.clones.order import Order
from envclone.cloud.accounts import CLOUD_ACCOUNT, CLOUD_USE
from envclone.cloud.embedded import READY_PATH
from envclone.graph.cloud_plan import CloudPlan
from envclone.graph.plan import AWS, PortPlan, ServicePlan
from envclone.hub.route import Route
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.model.errors import Location
from envclone.runtimes.process.ports import LOOPBACK
from envclone.runtimes.protocol import Address, StartError

if TYPE_CHECKING:
    from envclone.clones.keeper.containers import Supplier
    from envclone.cloud.gateway import Gateway
    from envclone.runtimes.docker.life.handle import Exit

START_SECONDS = 300
ASK_EVERY = 0.1


class Cloud:
    def __init__(
        self, order: Order, home: Home, clone_id: str, wiring: Wiring, processes: Processes, supply: "Supplier"
    ) -> None:
        self.service = ServicePlan(order.plan.emulator, Location(""), (), ports=(PortPlan("api", "http", READY_PATH),))
        self._plan = order.plan.cloud or CloudPlan()
        self._order, self._home, self._id, self._folder = order, home, clone_id, home.folder_of(clone_id)
        self._wiring, self._processes, self._supply = wiring, processes, supply
        self._record = partial(CloneLedger(home).add_resource, clone_id)
        self._process: Replica | None = None
        self._gateway: Gateway | None = None
        self._container_end: asyncio.Task[Exit] | None = None

    @property
    def address(self) -> Address:
        return LOOPBACK, self._wiring.own_port(self.service.name, 1, "api")

    @property
    def url(self) -> str:
        return "http://{}:{}".format(*self.address)

    @property
    def trouble(self) -> str | None:
        """How it ended, if it has."""
        if self._container_end and self._container_end.done():
            return self._container_end.result().story
        part = self._process or self._gateway
        return part.trouble if part else None

    async def start(self, hub: Callable[[], Awaitable[CloneHub]], tell: Callable[[str], None]) -> None:
        """Returns when it answers. Raises StartError."""
        self._folder.log(self.service.name, 1).touch()
        match self._plan.kind:
            case "embedded":
                self._process = Replica(self._processes.emulator(self.service, tell), lambda: None)
                await self._process.start()
                await self._process.settled()
            case "shared":
                await self._open_gateway()
            case "container":
                await self._start_container()
                await self._await_localstack()
            case "service":
                # The hub alone can reach a container. No rule names this caller, so no fault acts twice.
                listener = socket.create_server(self.address, backlog=socket.SOMAXCONN)
                await (await hub()).listen(Route(AWS, str(self._plan.product), "tcp"), listener)
                await self._await_localstack()
        if self.trouble:
            raise StartError(self.trouble)

    async def look(self) -> None:
        """Bring `trouble` up to date. Nothing tells the keeper when a shared cloud ends."""
        if self._gateway:
            await self._gateway.look_at_cloud()

    async def run_hooks(self, tell: Callable[[str], None]) -> None:
        """Raises StartError."""
        if self._plan.hooks:
            from envclone.clones.keeper.hooks import run_hooks

            record = partial(self._record, removal.PROCESS)
            await run_hooks(self._plan, self.url, self._order, self._folder, record, tell)

    async def _open_gateway(self) -> None:
        from envclone.cloud.gateway import Gateway
        from envclone.cloud.tenant import Tenant

        plan = self._plan
        self._record(CLOUD_ACCOUNT, f"{plan.which} {plan.account}")
        self._gateway = Gateway(
            plan.which, Tenant(plan.account, plan.prefix), lambda *use: self._record(CLOUD_USE, "/".join(use))
        )
        await self.look()
        self._server = await asyncio.start_server(self._gateway.serve, *self.address, backlog=socket.SOMAXCONN)

    async def _start_container(self) -> None:
        from envclone.clones.keeper.localstack import LocalstackContainer

        container = LocalstackContainer(self._plan, self._order.engine, self._home, self._id)
        log = self._folder.log(self.service.name, 1)
        self._container_end = await container.start(self.address[1], log, self._supply)

    async def _await_localstack(self) -> None:
        from envclone.cloud.health import InitScriptError, is_started

        deadline = time.monotonic() + START_SECONDS
        try:
            while not self.trouble and not await asyncio.to_thread(is_started, self.url):
                if time.monotonic() > deadline:
                    raise StartError(f"did not answer on port 4566 within {START_SECONDS // 60} minutes")
                await asyncio.sleep(ASK_EVERY)
        except InitScriptError as error:
            raise StartError(f"could not be prepared: its init script {error} failed") from None

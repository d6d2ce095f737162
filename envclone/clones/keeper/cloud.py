"""A clone's AWS emulator. Whichever kind it is, it is reached at one port of the host's loopback, past the hub."""

import asyncio
import shutil
import socket
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from envclone.clones import removal
from envclone.clones.keeper.hubs import CloneHub
from envclone.clones.keeper.processes import Processes
from envclone.clones.keeper.replica import Replica
from envclone.clones.keeper.wiring import Wiring
from envclone.clones.order import Order
from envclone.cloud.accounts import CLOUD_ACCOUNT, CLOUD_USE
from envclone.cloud.embedded import READY_PATH
from envclone.cloud.saved import require_copyable, require_renewable, saved_cloud, write_manifest
from envclone.faults.service import Start, Stop
from envclone.graph.cloud_plan import CloudPlan
from envclone.graph.plan import AWS, Plan, PortPlan, ServicePlan
from envclone.hub.route import Route
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, Location
from envclone.runtimes.process.ports import LOOPBACK
from envclone.runtimes.protocol import Address, StartError

if TYPE_CHECKING:
    from envclone.cloud.gateway import Gateway
    from envclone.runtimes.containers.life.handle import Exit
    from envclone.runtimes.containers.site import Supplier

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
        self._saved = saved_cloud(order.plan.state)
        self._hub_ports = {f"{r.caller} -> {r.callee}": s.getsockname()[1] for r, s in wiring.listeners.items()}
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
        """Returns when it answers, with the plan's state if that has one. Raises StartError."""
        if self._saved:
            require_copyable(self._plan)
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
        await self._load()

    async def capture(self, folder: Path) -> None:
        """Write `aws/` into a state folder, as of one instant. Pause the services first, but never the emulator.

        Raises InputError for a cloud that cannot be copied, and CloneError.
        """
        if not self._order.plan.has_cloud:
            return
        require_copyable(self._plan)
        (saved := folder / "aws").mkdir(mode=0o700)
        try:
            await self._tell_emulator("save", folder=str(saved), places=self._places())
        except StartError as error:
            raise CloneError(f"the AWS emulator {error}") from None
        write_manifest(saved, self._order.plan.resources)

    async def renew(self, state: Path | None, plan: Plan | None = None) -> None:
        """In place of `start`, once the services have stopped. It ends up empty, or with what `state` holds.

        The rest goes as after `start`: the caller's Provisioner, then `run_hooks`. Raises InputError and StartError.
        """
        self._order = replace(self._order, plan=plan or self._order.plan)
        self._plan, self._saved = self._order.plan.cloud or CloudPlan(), saved_cloud(state)
        require_renewable(self._plan, state)
        await asyncio.to_thread(shutil.rmtree, self._folder.of_service(self.service.name) / "hooks", ignore_errors=True)
        if not self._process:
            await self._await_localstack()
        elif not await self._empty_in_place():
            await self._restart(self._process)
        await self._load()

    async def look(self) -> None:
        """Bring `trouble` up to date. Nothing tells the keeper when a shared cloud ends."""
        if self._gateway:
            await self._gateway.look_at_cloud()

    async def run_hooks(self, tell: Callable[[str], None]) -> None:
        """A saved state already holds what they made. Raises StartError."""
        if self._plan.hooks and not self._saved:
            from envclone.clones.keeper.hooks import run_hooks

            record = partial(self._record, removal.PROCESS)
            await run_hooks(self._plan, self.url, self._order, self._folder, record, tell)

    async def _empty_in_place(self) -> bool:
        try:
            return not self.trouble and bool(await self._tell_emulator("empty"))
        except StartError:
            return False

    async def _restart(self, process: Replica) -> None:
        await process.perform(Stop("SIGKILL"))
        name = self.service.name
        for used in (self._folder.data(name), *(self._folder.of_service(name) / "1").iterdir()):
            await asyncio.to_thread(shutil.rmtree, used, ignore_errors=True)
            used.mkdir(exist_ok=True)
        await process.perform(Start())
        await process.settled()
        if process.trouble:
            raise StartError(process.trouble)

    async def _load(self) -> None:
        if self._saved:
            await self._tell_emulator("load", folder=str(self._saved), places=self._places())

    async def _tell_emulator(self, verb: str, **arguments: object) -> object:
        from envclone.cloud.steering import give_order

        folder = self._folder.data(self.service.name)
        return await asyncio.to_thread(give_order, self.address, folder, verb, **arguments)

    def _places(self) -> dict[str, object]:
        """What stands for this clone in stored text, by names that mean the same in a copy."""
        own_ports = {
            f"{service.name}/{number}.{port.product}": self._wiring.own_port(service.name, number, port.product)
            for service in (*self._order.plan.services, self.service)
            if service is self.service or (service.on_host and service.runs)
            for number in range(1, service.replicas + 1)
            for port in service.ports
        }
        return {"ports": self._hub_ports | own_ports, "folder": str(self._folder.path)}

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

        container = LocalstackContainer(self._plan, self._order.places, self._home, self._id)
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

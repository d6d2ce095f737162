"""Bringing a clone's services up, all at once, and keeping the hub told where they are."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envclone.clones import removal
from envclone.clones.keeper.launches import Launches
from envclone.clones.keeper.replica import Replica
from envclone.clones.keeper.wiring import Wiring
from envclone.clones.logs import excerpt
from envclone.clones.order import Order
from envclone.clones.redaction import Redactor, likely_secrets
from envclone.cloud.embedded import READY_PATH
from envclone.graph.plan import AWS, PortPlan, ServicePlan
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, Location, Problem
from envclone.model.units import show_duration
from envclone.runtimes.process.instance import ProcessInstance, Surroundings
from envclone.runtimes.process.launch import Launch
from envclone.runtimes.process.ports import LOOPBACK
from envclone.runtimes.process.source import head_commit, source_files
from envclone.runtimes.process.workspace import Workspace
from envclone.runtimes.protocol import Address, StartError

if TYPE_CHECKING:
    from envclone.hub.hub import Hub

EMULATOR = ServicePlan(AWS, Location(""), (), ports=(PortPlan("api", "http", READY_PATH),))


class Fleet:
    def __init__(self, order: Order, home: Home, clone_id: str, tell: Callable[[str, str, bool], None]) -> None:
        """`tell` gets a service's name, what it is doing, and whether that is the end of its start."""
        self._plan, self._home, self._folder, self._tell = order.plan, home, home.folder_of(clone_id), tell
        self._record = partial(CloneLedger(home).add_resource, clone_id)
        self._wiring = Wiring(order.plan, self._folder)
        self._launches = Launches(order, self._folder, self._wiring)
        self._secrets = [*self._wiring.secrets.values(), *likely_secrets(order.plan.caller_env)]
        self._services = {service.name: service for service in order.plan.services}
        self._up = {name: asyncio.Event() for name in (*self._services, AWS)}
        self._instances: dict[str, list[ProcessInstance]] = {name: [] for name in self._up}
        self._contexts: dict[str, Launch] = {}
        self._listings: dict[Path, asyncio.Future[list[Path]]] = {}
        self._commits: dict[Path, str | None] = {}
        self._began = time.monotonic()
        self.replicas: dict[tuple[str, int], Replica] = {}

    @cached_property
    def hub(self) -> "Hub":
        """Loaded on first use, by when the emulator, which is the slowest to start, is already booting."""
        from envclone.hub.hub import Hub

        return Hub({(resource.kind, resource.name): resource.product for resource in self._plan.resources})

    @property
    def emulator_url(self) -> str:
        """Its own address, past the hub, for making the resources."""
        return f"http://{LOOPBACK}:{self._wiring.own_port(AWS, 1, 'api')}"

    async def start_emulator(self) -> Address:
        """The hub holds services' AWS calls until `open_cloud`."""
        port = self._wiring.own_port(AWS, 1, "api")
        instance = self._instance(EMULATOR, 1, self._launches.of_emulator(port))
        replica = self.replicas[AWS, 1] = Replica(instance, lambda: None)
        await replica.start()
        await replica.settled()
        if replica.addresses is None:
            raise self._failure(EMULATOR, 1, replica.trouble)
        return replica.addresses["api"]

    def open_cloud(self, address: Address) -> None:
        self.hub.set_backends(AWS, [address])
        self._finish(AWS, "ready")

    async def start_services(self) -> None:
        """Returns when all are ready, and raises CloneError as soon as one fails."""
        for route, listener in self._wiring.listeners.items():
            await self.hub.listen(route, listener)
        for product in self._plan.absent_products:
            self.hub.set_backends(product, [])
        await asyncio.gather(*map(self._start, self._services.values()), self._find_commits())

    async def _find_commits(self) -> None:
        for root in {service.source.root for service in self._services.values() if service.source}:
            self._commits[root] = await asyncio.to_thread(head_commit, root)

    async def first_crash(self) -> None:
        """Wait for a service to end, as one that was ready may while others are still starting."""
        while not any(replica.trouble for replica in self.replicas.values()):
            await asyncio.sleep(0.1)

    def crashes(self) -> list[tuple[str, Problem]]:
        return [
            (name, self._failure(self._services.get(name, EMULATOR), number, replica.trouble).problems[0])
            for (name, number), replica in self.replicas.items()
            if replica.trouble
        ]

    def summary(self) -> dict[str, Any]:
        """What anyone may see of each service."""
        return {
            name: {
                "commit": service.source and self._commits[service.source.root],
                "endpoints": self._wiring.endpoints(service),
            }
            for name, service in self._services.items()
        }

    def details(self) -> dict[str, Any]:
        """What commands need in order to work with the clone. It holds secrets, so it is never stored."""
        return {
            "references": self._wiring.outside_references(),
            "variables": self._wiring.outside_variables(),
            "secrets": self._secrets,
            "replicas": {name: len(instances) for name, instances in self._instances.items() if instances},
            "contexts": {
                name: {"folder": str(launch.folder), "environment": dict(launch.environment)}
                for name, launch in self._contexts.items()
            },
        }

    async def _start(self, service: ServicePlan) -> None:
        if service.command is None:
            self._up[service.name].set()
            self._route(service)
            return
        try:
            working_folder = await self._prepare(service)
        except StartError as error:
            raise self._failure(service, 1, str(error)) from None
        for job in service.waits_for:
            if not self._up[job].is_set():
                self._tell(service.name, f"waiting for {job}", False)
                await self._up[job].wait()
        self._tell(service.name, "running" if service.job else "starting", False)
        await asyncio.gather(*(self._run(service, n, working_folder) for n in range(1, service.replicas + 1)))
        self._finish(service.name, "done" if service.job else "ready")
        self._route(service)

    async def _prepare(self, service: ServicePlan) -> Path:
        workspace = Workspace(service, self._home, self._folder, live=self._plan.live)
        files: list[Path] = []
        if service.source:
            if (root := service.source.root) not in self._listings:
                self._listings[root] = asyncio.ensure_future(asyncio.to_thread(self._list, root))
            files = await self._listings[root]
        await asyncio.to_thread(workspace.fill, files)
        for number, step in enumerate(service.setup, 1):
            label = f"setup {number} of {len(service.setup)}"
            self._tell(service.name, label, False)
            launch = self._launches.of_setup(service, step, workspace.folder_of(step))
            try:
                if await workspace.set_up(step, launch, partial(self._record, removal.PROCESS)):
                    self._tell(service.name, f"{label}: from the cache", False)
            except StartError as error:
                raise self._failure(replace(service, location=step.location), 1, str(error)) from None
        return workspace.folder

    def _list(self, root: Path) -> list[Path]:
        try:
            return [] if self._plan.live else source_files(root, self._home.path)
        except OSError as error:
            raise StartError(f"could not be copied: {error}") from None

    async def _run(self, service: ServicePlan, number: int, working_folder: Path) -> None:
        launch = self._launches.of_replica(service, number, working_folder)
        self._contexts.setdefault(service.name, launch)
        instance = self._instance(service, number, launch)
        if service.job:
            try:
                await instance.start()
                await instance.ready()
            except StartError as error:
                raise self._failure(service, number, str(error)) from None
            return
        replica = self.replicas[service.name, number] = Replica(instance, partial(self._route, service))
        await replica.start()
        await replica.settled()
        if replica.trouble:
            raise self._failure(service, number, replica.trouble)

    def _instance(self, service: ServicePlan, number: int, launch: Launch) -> ProcessInstance:
        def tell(reason: str) -> None:
            self._tell(service.name, f"not ready: {reason}", False)

        ports = {port.product: self._wiring.own_port(service.name, number, port.product) for port in service.ports}
        record = partial(self._record, removal.EMULATOR if service is EMULATOR else removal.PROCESS)
        around = Surroundings(record, tell, partial(self._may_be_blocked, service))
        self._instances[service.name].append(instance := ProcessInstance(service, launch, ports, around))
        return instance

    def _may_be_blocked(self, service: ServicePlan) -> bool:
        callees = {product.rpartition(".")[0] for product in service.calls} | ({AWS} if self._plan.resources else set())
        return any(
            not self._up[name].is_set() and not any(other.listens_elsewhere for other in self._instances[name])
            for name in callees - {service.name}
        )

    def _route(self, service: ServicePlan) -> None:
        """Like any load balancer, the hub sends new connections only to replicas that are up."""
        if not self._up[service.name].is_set():
            return
        replicas = (self.replicas.get((service.name, number)) for number in range(1, service.replicas + 1))
        serving = [replica.addresses for replica in replicas if replica and replica.addresses]
        for port in service.ports:
            self.hub.set_backends(f"{service.name}.{port.product}", [addresses[port.product] for addresses in serving])

    def _finish(self, name: str, state: str) -> None:
        self._up[name].set()
        self._tell(name, f"{state} in {show_duration(time.monotonic() - self._began)}", True)

    def _failure(self, service: ServicePlan, number: int, cause: str | None) -> CloneError:
        redact = Redactor(self._secrets)
        name = "the AWS emulator" if service is EMULATOR else service.name
        name += f"/{number}" if service.replicas > 1 else ""
        lines = excerpt(self._folder.log(service.name, number), redact)
        message = redact(f"{name} {cause}") + (f". Its last log lines:{lines}" if lines else "")
        return CloneError(Problem(CloneError.code, message, None if service is EMULATOR else service.location))

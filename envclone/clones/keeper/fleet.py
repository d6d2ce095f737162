"""The parts of a clone, and keeping the hub told where its services are. It lasts through every renewal."""

import asyncio
import math
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from envclone.clones.keeper.cloud import Cloud
from envclone.clones.keeper.externals import Externals
from envclone.clones.keeper.hubs import CloneHub, LocalHub
from envclone.clones.keeper.processes import Processes
from envclone.clones.keeper.replica import Replica
from envclone.clones.keeper.saved import Saved
from envclone.clones.keeper.strains.files import DamagedFiles
from envclone.clones.keeper.strains.secrets import RotatingSecrets
from envclone.clones.keeper.wiring import Wiring
from envclone.clones.logs import excerpt
from envclone.clones.order import Order
from envclone.clones.redaction import Redactor, compose_secrets, likely_secrets
from envclone.graph.plan import AWS, Plan, ServicePlan, edge_name
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, Location, Problem
from envclone.runtimes.process.ports import LOOPBACK

if TYPE_CHECKING:
    from envclone.clones.keeper.containers import Containers
    from envclone.runtimes.containers.site import Supplier


class Fleet:
    def __init__(self, order: Order, saved: Saved, home: Home, clone_id: str, supply: "Supplier") -> None:
        self.home, self.folder = home, home.folder_of(clone_id)
        self.wiring = Wiring(order.plan, self.folder)
        self.processes = Processes(order, home, clone_id, self.wiring, lambda name: self.up[name].is_set())
        self.cloud = Cloud(order, home, clone_id, self.wiring, self.processes, supply)
        self.turn_to(order, saved)
        self.containers: Containers | None = None
        if order.plan.runtime != "process":
            from envclone.clones.keeper import containers

            self.containers = containers.Containers(order, home, clone_id, self.wiring, supply)
        self.replicas: dict[tuple[str, int], Replica] = {}
        self.commits: dict[str, dict[str, Any]] = {}
        self.hub: CloneHub
        self.hub_is_open = asyncio.Event()
        self.hub_ending: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """Its result says how a hub's container was lost, and with it the clone."""

    def turn_to(self, order: Order, saved: Saved) -> None:
        """Set all that a renewal begins anew. No service is up."""
        self.order, self.saved, plan = order, saved, order.plan
        self.wiring.turn_to(plan, saved.secrets)
        self.wiring.hidden[:] = [*self.wiring.secrets.values(), *likely_secrets(plan.caller_env)]
        self.wiring.hidden += [*compose_secrets(plan), *([plan.cloud.token] if plan.cloud and plan.cloud.token else [])]
        self.rotating, self.damaged = RotatingSecrets(plan, self.wiring, self._revise), DamagedFiles()
        self.externals = Externals(order, self.home, self.folder.clone_id, self.wiring)
        self.services = {service.name: service for service in (*plan.services, self.cloud.service)}
        self.up = {name: asyncio.Event() for name in self.services}
        self.up_since = math.inf
        self.jobs: dict[str, str] = {}
        """The fingerprint of each job whose work is done."""

    @property
    def plan(self) -> Plan:
        return self.order.plan

    def secrets(self) -> list[str]:
        return self.wiring.hidden

    def redact(self, text: str) -> str:
        return Redactor(self.secrets())(text)

    def replicas_of(self, service: str) -> dict[int, Replica]:
        return {number: replica for (name, number), replica in self.replicas.items() if name == service}

    async def open_hub(self) -> None:
        """The first time it also starts. A renewed one only needs the plan's orders again."""
        if not hasattr(self, "hub"):
            self.hub = await self._start_hub()
            listeners = self.wiring.listeners
        else:
            listeners = {}
        if self.plan.recorded:
            await self.hub.record(self.plan.recorded)
        for route, listener in listeners.items():
            await self.hub.listen(route, listener)
        for product in self.plan.absent_products:
            self.hub.set_backends(product, [])
        self.hub_is_open.set()

    async def opened_hub(self) -> CloneHub:
        await self.hub_is_open.wait()
        return self.hub

    def route(self, name: str) -> None:
        """Like any load balancer, the hub sends new connections only to replicas that are up."""
        service, replicas = self.services[name], self.replicas_of(name)
        if not self.up[name].is_set() and not service.from_compose:
            return
        serving = {number: replica.addresses for number, replica in replicas.items() if replica.addresses is not None}
        if self.containers and not service.on_host:
            # As under Compose, it can be called before it is healthy, which a cluster needs in order to form.
            starting = [number for number, replica in replicas.items() if replica.is_running and service.from_compose]
            self.containers.set_serving(service, list(serving) or starting)
            return
        for port in service.ports:
            backends = {
                number: addresses.get(port.product) or (LOOPBACK, self.wiring.own_port(name, number, port.product))
                for number, addresses in serving.items()
            }
            self.hub.set_backends(f"{edge_name(name)}.{port.product}", backends)

    async def prepare(self, replicas: Collection[tuple[str, int]]) -> None:
        """For a fault or a pause that is to come, so that it comes on time."""
        if self.containers:
            await self.containers.prepare(replicas)

    def troubles(self) -> dict[tuple[str, int], str]:
        troubles = {key: replica.trouble for key, replica in self.replicas.items()}
        troubles[self.cloud.service.name, 1] = self.cloud.trouble
        return {key: trouble for key, trouble in troubles.items() if trouble}

    def crashes(self, with_logs: bool = True) -> list[tuple[str, Problem]]:
        """Each with its name as in edges."""
        if self.hub_ending.done():
            raise CloneError(self.hub_ending.result())
        return [
            (self._on_edges(name), self._problem(self.services[name], number, trouble, with_log=with_logs))
            for (name, number), trouble in self.troubles().items()
        ]

    def failure(self, service: ServicePlan, number: int, cause: str | None, at: Location | None = None) -> CloneError:
        return CloneError(self._problem(service, number, cause, at, with_log=True))

    def _problem(
        self, service: ServicePlan, number: int, cause: str | None, at: Location | None = None, *, with_log: bool
    ) -> Problem:
        redact, is_emulator = Redactor(self.secrets()), service is self.cloud.service
        name = "the AWS emulator" if is_emulator else service.name
        name += f"/{number}" if service.replicas > 1 else ""
        lines = excerpt(self.folder.log(service.name, number), redact) if with_log else ""
        message = redact(f"{name} {cause}") + (f". Its last log lines:{lines}" if lines else "")
        return Problem(CloneError.code, message, None if is_emulator else at or service.location)

    async def _start_hub(self) -> CloneHub:
        if not self.containers:
            return LocalHub(self.plan)
        remote = await self.containers.open_hub()
        await self.externals.intercept_in(remote)
        ending = asyncio.ensure_future(remote.ended())
        ending.add_done_callback(lambda ended: self.hub_ending.set_result(ended.result()))
        return remote

    def _revise(self, service: ServicePlan) -> bool:
        return (self.processes if service.on_host or not self.containers else self.containers).revise(service)

    def _on_edges(self, name: str) -> str:
        return AWS if name == self.cloud.service.name else edge_name(name)

"""Bringing a clone's services up, all at once, and keeping the hub told where they are."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from envclone.clones.keeper.cloud import Cloud
from envclone.clones.keeper.hubs import CloneHub, LocalHub
from envclone.clones.keeper.processes import Processes
from envclone.clones.keeper.replica import Replica
from envclone.clones.keeper.wiring import Wiring
from envclone.clones.logs import excerpt
from envclone.clones.order import Order
from envclone.clones.redaction import Redactor, compose_secrets, likely_secrets
from envclone.graph.plan import AWS, ServicePlan, edge_name
from envclone.ledger.home import Home
from envclone.model.container import Condition
from envclone.model.errors import CloneError, Location, Problem
from envclone.model.units import show_duration
from envclone.policy.refusals import refused_names
from envclone.runtimes.process.ports import LOOPBACK
from envclone.runtimes.process.provenance import provenance
from envclone.runtimes.protocol import Instance, StartError

if TYPE_CHECKING:
    from envclone.clones.keeper.containers import Containers, Supplier
    from envclone.clones.keeper.stacks import Stacks


class Fleet:
    def __init__(
        self, order: Order, home: Home, clone_id: str, tell: Callable[[str, str, bool], None], supply: "Supplier"
    ) -> None:
        """`tell` gets a service's name, what it is doing, and whether that is the end of its start."""
        plan = self._plan = order.plan
        self._folder, self._tell = home.folder_of(clone_id), tell
        self._wiring = Wiring(plan, self._folder)
        self._processes = Processes(order, home, clone_id, self._wiring, lambda name: self._up[name].is_set())
        self.cloud = Cloud(order, home, clone_id, self._wiring, self._processes, supply)
        self._emulator = self.cloud.service
        self._services = {service.name: service for service in (*plan.services, self._emulator)}
        self._secrets = self._wiring.hidden
        self._secrets += [*self._wiring.secrets.values(), *likely_secrets(plan.caller_env), *compose_secrets(plan)]
        self._secrets += [plan.cloud.token] if plan.cloud and plan.cloud.token else []
        self._started = {name: asyncio.Event() for name in self._services}
        self._up = {name: asyncio.Event() for name in self._services}
        self._hub_is_open = asyncio.Event()
        self._containers: Containers | None = None
        if plan.runtime == "docker":
            from envclone.clones.keeper import containers

            self._containers = containers.Containers(order, home, clone_id, self._wiring, supply)
        self._commits: dict[str, dict[str, Any]] = {}
        self._began, self._up_since = time.monotonic(), math.inf
        self._hub_ending: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self.replicas: dict[tuple[str, int], Replica] = {}
        self.hub: CloneHub

    async def start_cloud(self) -> None:
        """The hub holds services' AWS calls until `open_cloud`."""
        try:
            await self.cloud.start(self._opened_hub, self._teller(self._emulator))
        except StartError as error:
            raise self._failure(self._emulator, 1, str(error)) from None

    async def open_cloud(self) -> None:
        try:
            await self.cloud.run_hooks(self._teller(self._emulator))
        except StartError as error:
            raise self._failure(self._emulator, 1, str(error)) from None
        (await self._opened_hub()).set_backends(AWS, [self.cloud.address])
        self._finish(self._emulator.name, "ready")

    async def start_services(self) -> None:
        """Returns when all are ready, and raises CloneError as soon as one fails."""
        await asyncio.gather(self._open_hub(), *map(self._start, self._plan.services), self._find_commits())
        self._up_since = time.monotonic()

    @property
    def stacks(self) -> "Stacks | None":
        return self._processes.stacks

    async def hub_ended(self) -> str:
        """Wait for a hub's container to be lost, and with it the clone."""
        return await asyncio.shield(self._hub_ending)

    async def first_crash(self) -> None:
        """Wait for a service to end, as one that was ready may while others are still starting."""
        while not self._troubles() and not self._hub_ending.done():
            await asyncio.sleep(0.1)

    def crashes(self) -> list[tuple[str, Problem]]:
        """Each with its name as in edges."""
        if self._hub_ending.done():
            raise CloneError(self._hub_ending.result())
        return [
            (self._on_edges(name), self._failure(self._services[name], number, trouble).problems[0])
            for (name, number), trouble in self._troubles().items()
        ]

    async def current_crashes(self) -> list[tuple[str, Problem]]:
        await self.cloud.look()
        return self.crashes()

    async def refused(self) -> list[tuple[str, str, int | None]]:
        is_there = self._hub_is_open.is_set() and not self._hub_ending.done()
        redact = Redactor(self._secrets)
        return [(caller, redact(name), port) for caller, name, port in await self.hub.refused()] if is_there else []

    async def notices(self) -> list[Problem]:
        """What has happened so far that is worth a warning."""
        remarks = self._containers.remarks(self._up_since) if self._containers else ()
        hosts = self._containers.unreachable() if self._containers and self._hub_is_open.is_set() else {}
        redact = Redactor(self._secrets)
        return [
            *(Problem("unsteady-service", redact(f"{n} {text}"), self._services[n].location) for n, text in remarks),
            *(Problem("unreachable-host", redact(f"could not reach {host}: {why}")) for host, why in hosts.items()),
            *(self.stacks.notices if self.stacks else ()),
            *refused_names(await self.refused(), self._plan.allow, self._plan.never),
        ]

    def summary(self) -> dict[str, Any]:
        """What anyone may see of each service."""
        return {
            service.name: {
                **self._commits[service.name],
                "image": self._containers.image_ids.get(service.name) if self._containers else None,
                "endpoints": self._wiring.endpoints(service),
            }
            for service in self._plan.services
        }

    def details(self) -> dict[str, Any]:
        """What commands need in order to work with the clone. It holds secrets, so it is never stored."""
        running = [service for service in self._plan.services if service.runs and service.replicas]
        running += [self._emulator] if self._plan.has_cloud else []
        return {
            "references": self._wiring.references(),
            "variables": self._wiring.outside_variables(),
            "ports": self._wiring.outside_ports(),
            "secrets": self._secrets,
            "replicas": {service.name: service.replicas for service in running},
            "contexts": self._processes.contexts() | (self._containers.contexts() if self._containers else {}),
        }

    def _troubles(self) -> dict[tuple[str, int], str]:
        troubles = {key: replica.trouble for key, replica in self.replicas.items()}
        troubles[self._emulator.name, 1] = self.cloud.trouble
        return {key: trouble for key, trouble in troubles.items() if trouble}

    async def _opened_hub(self) -> CloneHub:
        await self._hub_is_open.wait()
        return self.hub

    async def _open_hub(self) -> None:
        if self._containers:
            self.hub = remote = await self._containers.open_hub()
            asyncio.ensure_future(remote.ended()).add_done_callback(
                lambda ended: self._hub_ending.set_result(ended.result())
            )
        else:
            self.hub = LocalHub(self._plan)
        if self._plan.recorded:
            await self.hub.record(self._plan.recorded)
        for route, listener in self._wiring.listeners.items():
            await self.hub.listen(route, listener)
        for product in self._plan.absent_products:
            self.hub.set_backends(product, [])
        self._hub_is_open.set()

    async def _find_commits(self) -> None:
        self._commits = await asyncio.to_thread(provenance, self._plan.services, self._plan.project)

    async def _start(self, service: ServicePlan) -> None:
        if not service.runs or not service.replicas:
            await self._hub_is_open.wait()
            self._started[service.name].set()
            self._up[service.name].set()
            self._route(service)
            return
        # Its settings may hold their outputs.
        for other in (name for name in service.waits_for if self._services[name].stack):
            await self._await(service, self._services[other], service.waits_for[other])
        instances = await self._instances(service)
        for other, condition in service.waits_for.items():
            await self._await(service, self._services[other], condition)
        await self._hub_is_open.wait()
        if self._plan.cloud and self._plan.cloud.kind == "container":
            await self._up[self._emulator.name].wait()  # Its pull and start would use up the service's time.
        self._tell(service.name, "running" if service.job else "starting", False)
        await (self._run_job if service.job else self._serve)(service, instances)
        self._finish(service.name, "done" if service.job else "ready")
        self._route(service)

    async def _instances(self, service: ServicePlan) -> Sequence[Instance]:
        maker = self._processes if service.on_host or not self._containers else self._containers
        try:
            instances = await maker.instances(service, self._teller(service))
        except StartError as error:
            raise self._failure(service, 1, str(error), error.location) from None
        if self._containers:
            await self._containers.supplied()
        return instances

    async def _await(self, service: ServicePlan, other: ServicePlan, condition: Condition) -> None:
        asks_check = condition == "service_healthy" and not other.on_host and other.replicas > 0
        reached = self._started if condition == "service_started" or asks_check else self._up
        if not self._up[other.name].is_set():
            self._tell(service.name, f"waiting for {other.name}", False)
        await reached[other.name].wait()
        if asks_check and self._containers:
            try:
                await self._containers.healthy(other.name)
            except StartError as error:
                raise self._failure(other, 1, str(error)) from None

    async def _run_job(self, service: ServicePlan, instances: Sequence[Instance]) -> None:
        async def run(number: int, instance: Instance) -> None:
            try:
                await instance.start()
                self._started[service.name].set()
                await instance.ready()
            except StartError as error:
                raise self._failure(service, number, str(error)) from None

        await asyncio.gather(*(run(number, instance) for number, instance in enumerate(instances, 1)))

    async def _serve(self, service: ServicePlan, instances: Sequence[Instance]) -> None:
        replicas = [Replica(instance, partial(self._route, service)) for instance in instances]
        self.replicas |= {(service.name, number): replica for number, replica in enumerate(replicas, 1)}
        await asyncio.gather(*(replica.start() for replica in replicas))
        if not any(replica.trouble for replica in replicas):
            self._started[service.name].set()
        for number, replica in enumerate(replicas, 1):
            await replica.settled()
            if replica.trouble:
                raise self._failure(service, number, replica.trouble)

    def _route(self, service: ServicePlan) -> None:
        """Like any load balancer, the hub sends new connections only to replicas that are up."""
        if not self._up[service.name].is_set() and not service.from_compose:
            return
        replicas = {number: replica for (name, number), replica in self.replicas.items() if name == service.name}
        serving = {number: replica.addresses for number, replica in replicas.items() if replica.addresses is not None}
        if self._containers and not service.on_host:
            # As under Compose, it can be called before it is healthy, which a cluster needs in order to form.
            starting = [number for number, replica in replicas.items() if replica.is_running and service.from_compose]
            self._containers.set_serving(service, list(serving) or starting)
            return
        for port in service.ports:
            own = self._wiring.own_port
            backends = [
                addresses.get(port.product) or (LOOPBACK, own(service.name, number, port.product))
                for number, addresses in serving.items()
            ]
            self.hub.set_backends(f"{edge_name(service.name)}.{port.product}", backends)

    def _teller(self, service: ServicePlan) -> Callable[[str], None]:
        return lambda text: self._tell(service.name, Redactor(self._secrets)(text), False)

    def _on_edges(self, name: str) -> str:
        return AWS if name == self._emulator.name else edge_name(name)

    def _finish(self, name: str, state: str) -> None:
        self._up[name].set()
        self._tell(name, f"{state} in {show_duration(time.monotonic() - self._began)}", True)

    def _failure(self, service: ServicePlan, number: int, cause: str | None, at: Location | None = None) -> CloneError:
        redact, is_emulator = Redactor(self._secrets), service is self._emulator
        name = "the AWS emulator" if is_emulator else service.name
        name += f"/{number}" if service.replicas > 1 else ""
        lines = excerpt(self._folder.log(service.name, number), redact)
        message = redact(f"{name} {cause}") + (f". Its last log lines:{lines}" if lines else "")
        return CloneError(Problem(CloneError.code, message, None if is_emulator else at or service.location))

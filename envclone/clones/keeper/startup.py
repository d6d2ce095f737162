"""Bringing a clone's services up, all at once: when it is made, and again in each renewal."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial

from envclone.clones.keeper.caller import Caller
from envclone.clones.keeper.fleet import Fleet
from envclone.clones.keeper.replica import Replica
from envclone.clones.keeper.reports import notices
from envclone.clones.keeper.sources import fingerprint
from envclone.graph.plan import AWS, ServicePlan
from envclone.model.container import Condition
from envclone.model.errors import CloneError, Problem
from envclone.model.units import show_duration
from envclone.runtimes.process.provenance import provenance
from envclone.runtimes.protocol import Instance, StartError


class Startup:
    def __init__(self, fleet: Fleet, caller: Caller, *, is_renewal: bool = False, kept: Collection[str] = ()) -> None:
        """The `kept` services are running already."""
        self._fleet, self._caller, self._is_renewal, self._kept = fleet, caller, is_renewal, kept
        self._plan, self._emulator = fleet.plan, fleet.cloud.service
        self._started = {name: asyncio.Event() for name in fleet.services}
        self._began = time.monotonic()
        self._tasks: list[asyncio.Future[None]] = []
        self._emptying: asyncio.Future[None] | None = None

    async def run(self) -> None:
        """Returns when all are ready, and raises CloneError as soon as one fails."""
        fleet = self._fleet
        starting = self._all(self._start_cloud(), self._start_services())
        crash = asyncio.create_task(self._first_crash())
        self._tasks.append(crash)
        await asyncio.wait([starting, crash], return_when=asyncio.FIRST_COMPLETED)
        for notice in await notices(fleet):
            self._caller.send("warning", notice)
        for _, problem in self._crashes():
            raise CloneError(problem)
        crash.cancel()
        starting.result()
        for number, rule in enumerate(self._plan.background):
            await fleet.hub.add_rule(f"background {number}", rule)

    async def abandon(self) -> None:
        """Return when nothing more will be made or started."""
        while pending := [task for task in self._tasks if not task.done()]:
            for task in pending:
                task.cancel()
            await asyncio.wait(pending)
        await asyncio.gather(*self._tasks, *filter(None, [self._emptying]), return_exceptions=True)

    def _all(self, *steps: Awaitable[None]) -> asyncio.Future[None]:
        """When one fails, `gather` leaves the others running, so they are noted for `abandon`."""
        tasks = list(map(asyncio.ensure_future, steps))

        async def wait() -> None:
            await asyncio.gather(*tasks)

        self._tasks += [*tasks, together := asyncio.ensure_future(wait())]
        return together

    def _crashes(self) -> list[tuple[str, Problem]]:
        """An emulator that ended before this renewal is about to be started again."""
        is_reviving = self._is_renewal and not (self._emptying and self._emptying.done())
        return [crash for crash in self._fleet.crashes() if crash[0] != AWS or not is_reviving]

    async def _first_crash(self) -> None:
        """Wait for a service to end, as one that was ready may while others are still starting."""
        while not self._fleet.hub_ending.done() and not self._crashes():
            await asyncio.sleep(0.1)

    async def _start_cloud(self) -> None:
        """The caller makes the resources, so that boto3 never weighs on the keeper. The hub holds services' calls."""
        if not self._plan.has_cloud:
            return
        cloud, tell = self._fleet.cloud, self._teller(self._emulator)
        self._caller.progress(AWS, "starting", False)
        self._caller.send("emulator-starting", cloud.url, self._plan.resources, self._plan.state)
        try:
            if self._is_renewal:
                self._emptying = asyncio.ensure_future(cloud.renew(self._plan.state, self._plan))
                # A Compose service's emulator is only waited for, and may never come.
                is_apart = self._plan.cloud and self._plan.cloud.service
                await (self._emptying if is_apart else asyncio.shield(self._emptying))
            else:
                await cloud.start(self._fleet.opened_hub, tell)
            await self._caller.provision()
            await cloud.run_hooks(tell)
        except StartError as error:
            raise self._fleet.failure(self._emulator, 1, str(error)) from None
        (await self._fleet.opened_hub()).set_backends(AWS, [cloud.address])
        self._finish(self._emulator.name, "ready")

    async def _start_services(self) -> None:
        processes = self._fleet.processes
        await processes.sources.load_data([each for each in processes.services if each.name not in self._kept])
        await self._all(self._fleet.open_hub(), *map(self._start, self._plan.services), self._find_commits())
        self._fleet.up_since = time.monotonic()

    async def _find_commits(self) -> None:
        if unknown := [service for service in self._plan.services if service.name not in self._fleet.commits]:
            self._fleet.commits |= await asyncio.to_thread(provenance, unknown, self._plan.project)

    async def _start(self, service: ServicePlan) -> None:
        fleet, name = self._fleet, service.name
        if not service.runs or not service.replicas or name in self._kept:
            await fleet.hub_is_open.wait()
            self._started[name].set()
            fleet.up[name].set()
            fleet.route(name)
            if name in self._kept:
                self._caller.progress(name, "kept, as it is stateless", True)
            return
        # Its settings may hold their outputs.
        for other in (other for other in service.waits_for if fleet.services[other].stack):
            await self._await(service, fleet.services[other], service.waits_for[other])
        instances = await self._instances(service)
        for other, condition in service.waits_for.items():
            await self._await(service, fleet.services[other], condition)
        await fleet.hub_is_open.wait()
        if self._plan.cloud and self._plan.cloud.kind == "container":
            await fleet.up[self._emulator.name].wait()  # Its pull and start would use up the service's time.
        self._finish(name, await (self._run_job if service.job else self._serve)(service, instances))
        fleet.route(name)

    async def _instances(self, service: ServicePlan) -> Sequence[Instance]:
        fleet = self._fleet
        if service.external:
            return fleet.externals.instances(service, self._teller(service))
        maker = fleet.processes if service.on_host or not fleet.containers else fleet.containers
        try:
            instances = await maker.instances(service, self._teller(service))
        except StartError as error:
            raise fleet.failure(service, 1, str(error), error.location) from None
        if fleet.containers:
            await fleet.containers.supplied()
        return instances

    async def _await(self, service: ServicePlan, other: ServicePlan, condition: Condition) -> None:
        fleet = self._fleet
        asks_check = condition == "service_healthy" and not other.on_host and other.replicas > 0
        reached = self._started if condition == "service_started" or asks_check else fleet.up
        if not fleet.up[other.name].is_set():
            self._caller.progress(service.name, f"waiting for {other.name}", False)
        await reached[other.name].wait()
        if asks_check and fleet.containers:
            try:
                await fleet.containers.healthy(other.name)
            except StartError as error:
                raise fleet.failure(other, 1, str(error)) from None

    async def _run_job(self, service: ServicePlan, instances: Sequence[Instance]) -> str:
        """A state holds the work of the jobs that had run. To seed it again would double its rows."""

        async def run(number: int, instance: Instance) -> None:
            try:
                await instance.start()
                self._started[service.name].set()
                await instance.ready()
            except StartError as error:
                raise self._fleet.failure(service, number, str(error)) from None

        now, before = self._fingerprint(service), self._fleet.saved.jobs.get(service.name)
        if now:
            self._fleet.jobs[service.name] = now
        if now and now == before:
            self._started[service.name].set()
            return "not run, as the saved state holds its work; done"
        if before:
            is_whole = service.on_host and service.source and service.source.root == self._plan.project
            cause = "has the whole project as its source; give it a `source` of its own" if is_whole else "has changed"
            message = f"the job {service.name} runs again on a state that already holds its work, as it {cause}"
            self._caller.send("warning", Problem("job-repeated", message, service.location))
        self._caller.progress(service.name, "running", False)
        await self._all(*(run(number, instance) for number, instance in enumerate(instances, 1)))
        return "done"

    def _fingerprint(self, job: ServicePlan) -> str | None:
        """None for one of Compose's, which runs at every start."""
        if job.on_host or not self._fleet.containers:
            return self._fleet.processes.sources.fingerprints.get(job.name)
        return None if job.from_compose else fingerprint(job, self._fleet.containers.image_ids[job.name])

    async def _serve(self, service: ServicePlan, instances: Sequence[Instance]) -> str:
        self._caller.progress(service.name, "starting", False)
        replicas = [Replica(instance, partial(self._fleet.route, service.name)) for instance in instances]
        self._fleet.replicas |= {(service.name, number): replica for number, replica in enumerate(replicas, 1)}
        await self._all(*(replica.start() for replica in replicas))
        if not any(replica.trouble for replica in replicas):
            self._started[service.name].set()
        for number, replica in enumerate(replicas, 1):
            await replica.settled()
            if replica.trouble:
                raise self._fleet.failure(service, number, replica.trouble)
        return "ready"

    def _teller(self, service: ServicePlan) -> Callable[[str], None]:
        fleet, caller = self._fleet, self._caller
        return lambda text: caller.progress(service.name, fleet.redact(text), False)

    def _finish(self, name: str, state: str) -> None:
        self._fleet.up[name].set()
        self._caller.progress(name, f"{state} in {show_duration(time.monotonic() - self._began)}", True)

"""The services of a clone that run on the host, as processes."""

import asyncio
import signal
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from envclone.clones import removal
from envclone.clones.keeper.launches import Launches
from envclone.clones.keeper.replica import by_label
from envclone.clones.keeper.sources import Sources
from envclone.clones.keeper.wiring import Wiring
from envclone.clones.order import Order
from envclone.graph.plan import ServicePlan
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.model.errors import CloneError
from envclone.runtimes.process.family import Family
from envclone.runtimes.process.identity import identify_self, is_running, pid_of
from envclone.runtimes.process.instance import ProcessInstance, Surroundings
from envclone.runtimes.process.launch import Launch
from envclone.runtimes.process.offspring import Offspring
from envclone.runtimes.protocol import Instance

if TYPE_CHECKING:
    from envclone.clones.keeper.stacks import Stacks


class Processes:
    def __init__(self, order: Order, home: Home, clone_id: str, wiring: Wiring, is_up: Callable[[str], bool]) -> None:
        self._plan, self._folder, self._ledger = order.plan, home.folder_of(clone_id), CloneLedger(home)
        self._record = partial(self._ledger.add_resource, clone_id)
        self._wiring, self._launches, self._is_up = wiring, Launches(order, self._folder, wiring), is_up
        self._instances: dict[str, list[ProcessInstance]] = {}
        self._by_label: dict[str, Launch] = {}
        self.sources = Sources(self._plan, home, self._folder, self._launches, partial(self._record, removal.PROCESS))
        self.stacks: Stacks | None = None
        if any(service.stack for service in self._plan.services):
            from envclone.clones.keeper import stacks

            self.stacks = stacks.Stacks(self._plan, home, clone_id, wiring, self._launches)

    @property
    def services(self) -> list[ServicePlan]:
        """Those whose files are here. One that starts nothing may still lend its data folder to others."""
        return [each for each in self._plan.services if each.on_host and not each.external]

    def emulator(self, service: ServicePlan, tell: Callable[[str], None]) -> ProcessInstance:
        launch = self._launches.of_emulator(self._wiring.own_port(service.name, 1, "api"))
        return self._instance(service, 1, launch, tell, removal.EMULATOR)

    async def instances(self, service: ServicePlan, tell: Callable[[str], None]) -> Sequence[Instance]:
        """One for each replica, not yet started. Raises StartError."""
        folder = await self.sources.prepare(service, tell)
        if service.stack and self.stacks:
            program = await asyncio.to_thread(self.sources.copy_of_program, service, service.stack)
            return [self.stacks.instance(service, service.stack, folder, program)]
        launches = [self._launches.of_replica(service, n, folder) for n in range(1, service.replicas + 1)]
        self._by_label |= by_label(service.name, launches)
        return [self._instance(service, n, launch, tell, removal.PROCESS) for n, launch in enumerate(launches, 1)]

    def revise(self, service: ServicePlan) -> bool:
        """Fill in its references again, for its next start. Returns whether that changes anything."""
        instances = self._instances.get(service.name, [])
        before = [instance.launch for instance in instances]
        after = [self._launches.of_replica(service, n, launch.folder) for n, launch in enumerate(before, 1)]
        for instance, launch in zip(instances, after, strict=True):
            instance.launch = launch
        self._by_label |= by_label(service.name, after)
        return after != before

    def contexts(self) -> dict[str, dict[str, object]]:
        """Where, and with what, a command runs that is `in` a service."""
        return {
            name: {"folder": str(launch.folder), "environment": dict(launch.environment)}
            for name, launch in (self._by_label | (self.stacks.launches if self.stacks else {})).items()
        }

    def offspring(self, spared: Iterable[str] = ()) -> Offspring:
        """Every process of the clone but the emulator's and those of the `spared` services."""
        clone_id, names = self._folder.clone_id, (*spared, self._plan.emulator)
        wardens = [identity for kind, identity in self._ledger.resources(clone_id) if kind == removal.WARDEN]
        families = [instance.family for name in names for instance in self._instances.get(name, ())]
        families += [Family(f"{clone_id}/{name}") for name in spared]
        services = [service.name for service in self._plan.services]
        return Offspring(clone_id, [identify_self(), *wardens], self._folder.logs, services, families)

    def turn_to(self, order: Order, *, is_new: bool) -> None:
        self._plan = order.plan
        self._launches.turn_to(order)
        self.sources.turn_to(order.plan, is_new=is_new)

    async def keepable(self, names: Collection[str]) -> set[str]:
        """Those of the names whose running processes are just what the plan would start."""
        same = {
            service.name
            for service in self.services
            if service.name in names and not self.sources.has_data(service.name)
            if await self.sources.is_current(service) and not self.revise(service)
        }
        # Nothing tells whose a well hidden daemon is. It has to go, and with it whatever may have started it.
        nameless = self.offspring([service.name for service in self._plan.services])
        return same if same and not await asyncio.to_thread(nameless.members) else set()

    async def end(self, kept: Collection[str]) -> None:
        """End all but the emulator and the kept services, and strike them from the ledger."""
        doomed = self.offspring(kept)
        if survivors := await asyncio.to_thread(doomed.end, signal.SIGTERM, removal.GRACE_SECONDS):
            pids = ", ".join(str(pid_of(identity)) for identity in sorted(survivors))
            raise CloneError(f"these processes of the clone would not end: {pids}")
        self._instances = {name: each for name, each in self._instances.items() if name in (*kept, self._plan.emulator)}
        recorded = self._ledger.resources(self._folder.clone_id)
        for kind in (removal.PROCESS, removal.EMULATOR):
            if dead := [identity for other, identity in recorded if other == kind and not is_running(identity)]:
                self._ledger.drop_resources(self._folder.clone_id, kind, dead)

    def _instance(
        self, service: ServicePlan, number: int, launch: Launch, tell: Callable[[str], None], kind: str
    ) -> ProcessInstance:
        ports = {port.product: self._wiring.own_port(service.name, number, port.product) for port in service.ports}
        around = Surroundings(
            partial(self._record, kind),
            lambda why: tell(f"not ready: {why}"),
            partial(self._may_be_blocked, service),
            self._folder,
        )
        instance = ProcessInstance(service, launch, ports, around)
        self._instances.setdefault(service.name, []).append(instance)
        return instance

    def _may_be_blocked(self, service: ServicePlan) -> bool:
        callees = {product.rpartition(".")[0] for product in service.calls}
        callees |= {self._plan.emulator} if self._plan.has_cloud else set()
        return any(
            not self._is_up(name) and not any(other.listens_elsewhere for other in self._instances.get(name, ()))
            for name in callees - {service.name}
        )

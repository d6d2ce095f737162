"""The services of a clone that run on the host: their private copies, their setup, and their processes."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from envclone.clones import removal
from envclone.clones.keeper.launches import Launches
from envclone.clones.keeper.replica import by_label
from envclone.clones.keeper.wiring import Wiring
from envclone.clones.order import Order
from envclone.graph.plan import ServicePlan, StackPlan
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.runtimes.process.instance import ProcessInstance, Surroundings
from envclone.runtimes.process.launch import Launch
from envclone.runtimes.process.source import copy_source, source_files
from envclone.runtimes.process.workspace import Workspace
from envclone.runtimes.protocol import Instance, StartError

if TYPE_CHECKING:
    from envclone.clones.keeper.stacks import Stacks


class Processes:
    def __init__(self, order: Order, home: Home, clone_id: str, wiring: Wiring, is_up: Callable[[str], bool]) -> None:
        self._plan, self._home, self._folder = order.plan, home, home.folder_of(clone_id)
        self._record = partial(CloneLedger(home).add_resource, clone_id)
        self._wiring, self._launches, self._is_up = wiring, Launches(order, self._folder, wiring), is_up
        self._listings: dict[Path, asyncio.Future[list[Path]]] = {}
        self._instances: dict[str, list[ProcessInstance]] = {}
        self._by_label: dict[str, Launch] = {}
        self.stacks: Stacks | None = None
        if any(service.stack for service in self._plan.services):
            from envclone.clones.keeper import stacks

            self.stacks = stacks.Stacks(self._plan, home, clone_id, wiring, self._launches)

    def emulator(self, service: ServicePlan, tell: Callable[[str], None]) -> ProcessInstance:
        launch = self._launches.of_emulator(self._wiring.own_port(service.name, 1, "api"))
        return self._instance(service, 1, launch, tell, removal.EMULATOR)

    async def instances(self, service: ServicePlan, tell: Callable[[str], None]) -> Sequence[Instance]:
        """One for each replica, not yet started. Raises StartError."""
        folder = await self._prepare(service, tell)
        if service.stack and self.stacks:
            program = await asyncio.to_thread(self._copy_of_program, service, service.stack)
            return [self.stacks.instance(service, service.stack, folder, program)]
        launches = [self._launches.of_replica(service, n, folder) for n in range(1, service.replicas + 1)]
        self._by_label |= by_label(service.name, launches)
        return [self._instance(service, n, launch, tell, removal.PROCESS) for n, launch in enumerate(launches, 1)]

    def contexts(self) -> dict[str, dict[str, object]]:
        """Where, and with what, a command runs that is `in` a service."""
        return {
            name: {"folder": str(launch.folder), "environment": dict(launch.environment)}
            for name, launch in (self._by_label | (self.stacks.launches if self.stacks else {})).items()
        }

    async def _prepare(self, service: ServicePlan, tell: Callable[[str], None]) -> Path:
        live = self._plan.live and not service.stack  # Pulumi writes into its program's folder.
        workspace = Workspace(service, self._home, self._folder, live=live)
        files: list[Path] = []
        if service.source and not live:
            if (root := service.source.root) not in self._listings:
                self._listings[root] = asyncio.ensure_future(asyncio.to_thread(self._list, root))
            files = await self._listings[root]
        await asyncio.to_thread(workspace.fill, files)
        for number, step in enumerate(service.setup, 1):
            tell(label := f"setup {number} of {len(service.setup)}")
            launch = self._launches.of_setup(service, step, workspace.folder_of(step))
            try:
                if await workspace.set_up(step, launch, partial(self._record, removal.PROCESS)):
                    tell(f"{label}: from the cache")
            except StartError as error:
                error.location = step.location
                raise
        return workspace.folder

    def _copy_of_program(self, service: ServicePlan, stack: StackPlan) -> Path:
        if service.source and stack.program.is_relative_to(service.source.root):
            return self._folder.source(service.name) / stack.program.relative_to(service.source.root)
        copy = self._folder.of_service(service.name) / "program"
        copy_source(self._list(stack.program), stack.program, copy, self._home.path)
        return copy

    def _list(self, root: Path) -> list[Path]:
        try:
            return source_files(root, self._home.path)
        except OSError as error:
            raise StartError(f"could not be copied: {error}") from None

    def _instance(
        self, service: ServicePlan, number: int, launch: Launch, tell: Callable[[str], None], kind: str
    ) -> ProcessInstance:
        ports = {port.product: self._wiring.own_port(service.name, number, port.product) for port in service.ports}
        around = Surroundings(
            partial(self._record, kind), lambda why: tell(f"not ready: {why}"), partial(self._may_be_blocked, service)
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

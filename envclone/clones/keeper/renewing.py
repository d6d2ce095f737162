"""Taking a running clone back to where only its hub, its networks and its emulator are left, for another start."""

import asyncio
import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from envclone.clones.keeper.caller import Caller
from envclone.clones.keeper.fleet import Fleet
from envclone.clones.keeper.saved import Saved, read_saved
from envclone.clones.keeper.startup import Startup
from envclone.clones.order import Order
from envclone.clones.renewal import can_become, note_renewal, require_renewable
from envclone.graph.plan import Plan, edge_name
from envclone.ledger.halts import HaltWatch
from envclone.model.errors import InputError, Problem


@dataclass(frozen=True)
class Renewal:
    fleet: Fleet
    order: Order
    saved: Saved
    has_new_plan: bool

    @classmethod
    def checked(cls, fleet: Fleet, state: Path | None, new: Plan | None) -> "Renewal":
        """Raises whatever forbids it, before any harm is done."""
        plan = new or fleet.plan
        require_renewable(fleet.plan, state)
        if new and not can_become(fleet.plan, plan):
            message = "a running clone cannot change its services, ports, edges or networks; make a new one"
            raise InputError(Problem("other-shape", message))
        if plan.is_trial:
            HaltWatch(fleet.home, plan.halt_mark).check()
        if fleet.containers:
            fleet.containers.check_copyable(state)
        order = replace(fleet.order, plan=replace(plan, state=state))
        return cls(fleet, order, read_saved(order.plan), new is not None)

    def may_keep(self, touched: Collection[str]) -> set[str]:
        """The stateless services that no fault has `touched`, and that have served all along."""
        fleet = self.fleet
        return {
            service.name
            for service in self.order.plan.services
            if service.stateless and fleet.services[service.name].stateless and edge_name(service.name) not in touched
            if (replicas := fleet.replicas_of(service.name)) and all(each.is_unharmed for each in replicas.values())
        }

    async def run(self, caller: Caller, keep: Collection[str]) -> None:
        """No fault may be in force. Raises CloneError and OSError."""
        fleet = self.fleet
        for replica in fleet.replicas.values():
            replica.abandon()
        fleet.turn_to(self.order, self.saved)
        fleet.processes.turn_to(self.order, is_new=self.has_new_plan)
        if self.has_new_plan:
            fleet.commits.clear()
        kept = await self._end_services(caller, keep)
        # Only now, or the last words of a service would wait in the hub for its callee's successor.
        await fleet.hub.renew()
        fleet.hub_is_open.clear()
        await self._clear_files(kept)
        for replica in fleet.replicas.values():
            replica.watch_again()
        startup = Startup(fleet, caller, is_renewal=True, kept=kept)
        try:
            await startup.run()
        finally:
            await startup.abandon()
            note_renewal(fleet.folder)

    async def _end_services(self, caller: Caller, keep: Collection[str]) -> set[str]:
        """Returns those that are kept."""
        fleet, kept = self.fleet, set[str]()

        async def processes() -> None:
            kept.update(same := await fleet.processes.keepable(keep))
            await fleet.processes.end(same)

        async def containers() -> None:
            if fleet.containers:
                supply = caller.supply if self.has_new_plan else None
                kept.update(await fleet.containers.renew(fleet.plan, fleet.wiring, keep, supply))

        failures = await asyncio.gather(processes(), containers(), return_exceptions=True)
        fleet.replicas = {key: replica for key, replica in fleet.replicas.items() if key[0] in kept}
        for failure in filter(None, failures):
            raise failure
        return kept

    async def _clear_files(self, kept: Collection[str]) -> None:
        fleet, folder = self.fleet, self.fleet.folder
        in_use = {folder.log(*key) for key in (*fleet.replicas, (fleet.plan.emulator, 1))}
        for log in folder.logs.iterdir():
            if log in in_use:
                os.truncate(log, 0)
            else:
                log.unlink(missing_ok=True)
        folder.results.unlink(missing_ok=True)
        fleet.externals.clear()
        ended = [service for service in fleet.processes.services if service.name not in kept]
        reused = await fleet.processes.sources.clear(ended)
        for service in (service for service in ended if service.runs and service.name not in reused):
            fleet.commits.pop(service.name, None)

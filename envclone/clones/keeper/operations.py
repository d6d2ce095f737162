"""What may be asked of a clone that exists, on its control socket."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from envclone.clones.keeper import reports
from envclone.clones.keeper.caller import Caller
from envclone.clones.keeper.faults import Faults
from envclone.clones.keeper.fleet import Fleet
from envclone.graph.plan import WORKLOAD, FaultPlan, Plan
from envclone.ledger.clones import CloneLedger, CloneRecord
from envclone.ledger.room import blaming_full_disk
from envclone.model.errors import CloneError, InputError, Problem
from envclone.runtimes.process.ports import listening_socket


class Operations:
    def __init__(self, fleet: Fleet, record: CloneRecord) -> None:
        self._fleet, self.record = fleet, record
        self.faults = Faults(fleet, fleet.plan, fleet.home, record.id)
        self._turn = asyncio.Lock()
        """Held through a capture or a renewal."""
        self._is_half_renewed = False
        self._polling_ports: dict[int, int] = {}

    def questions(self) -> dict[str, Callable[..., Any]]:
        """Each looks up the hub and the faults when it is asked, since those come later, or are replaced."""
        fleet = self._fleet
        return {
            "details": partial(reports.details, fleet),
            "secrets": fleet.secrets,
            "replicas": partial(reports.replicas, fleet),
            "crashes": self._crashes,
            "notices": partial(reports.notices, fleet),
            "refused": partial(reports.refused, fleet),
            "calls": lambda: fleet.hub.calls(),
            "hidden": lambda: fleet.hub.hidden(),
            "operations": lambda: fleet.hub.operations(),
            "take_recording": lambda only_backlog: fleet.hub.take_recording(only_backlog),
            "end_recording": lambda: fleet.hub.end_recording(),
            "trace": lambda edges: fleet.hub.trace(edges),
            "take_trace": lambda: fleet.hub.take_trace(),
            "end_trace": lambda: fleet.hub.end_trace(),
            "order_load": self._order_load,
            "polling_port": self._polling_port,
            "settled": lambda: asyncio.gather(*(replica.settled() for replica in fleet.replicas.values())),
            "add_faults": self._add_faults,
            "lift_faults": lambda *arguments: self.faults.lift(*arguments),
            "faults": lambda ids: self.faults.entries(ids),
            "halt": lambda: self.faults.halt(),
            "unlifted": lambda ids, patience: self.faults.unlifted(ids, patience),
            "constellation": lambda: fleet.plan.constellation,
        }

    def errands(self) -> dict[str, tuple[Callable[..., Any], str]]:
        """Those that a Caller attends, each with the word for what it does to the clone."""
        return {"capture": (self._capture, "copied"), "renew": (self._renew, "reset")}

    async def mark_running(self, expires: float) -> CloneRecord:
        fleet, sealed = self._fleet, self._fleet.plan.sealed
        if fleet.containers:
            sealed = sealed and await fleet.containers.is_sealed()
            await fleet.containers.last_until(expires)
        self.record = replace(
            self.record, state="running", expires=expires, sealed=sealed, services=reports.summary(fleet)
        )
        CloneLedger(fleet.home).mark_running(self.record)
        return self.record

    async def _crashes(self, with_logs: bool) -> list[tuple[str, Problem]]:
        self._require_whole()
        await self._fleet.cloud.look()
        if self._fleet.containers:
            await self._fleet.containers.catch_up()
        return self._fleet.crashes(with_logs)

    async def _order_load(self, order: bytes, outside_ports: Sequence[int]) -> object:
        wiring = self._fleet.wiring
        ports = {(WORKLOAD, callee): port for callee, port in wiring.outside_ports().items() if port in outside_ports}
        routes = {ports[route.edge]: route for route in wiring.listeners if route.edge in ports}
        return await self._fleet.hub.order_load(order, routes)

    async def _polling_port(self, outside_port: int) -> int:
        """Like the hub's other ports, it lasts through renewals."""
        from envclone.hub.watch.trace import POLLER

        if outside_port not in self._polling_ports:
            wiring = self._fleet.wiring
            callee = next(callee for callee, port in wiring.outside_ports().items() if port == outside_port)
            route = next(route for route in wiring.listeners if route.edge == (WORKLOAD, callee))
            listener = listening_socket()
            port = listener.getsockname()[1]
            await self._fleet.hub.listen(replace(route, caller=POLLER), listener)
            self._polling_ports[outside_port] = port
        return self._polling_ports[outside_port]

    async def _add_faults(
        self, plans: Sequence[FaultPlan], seed: int, workload_seconds: float | None
    ) -> tuple[list[str], float]:
        await self._fleet.prepare({replica for plan in plans for replica in plan.instances})
        async with self._turn:
            self._require_whole()
        return await self.faults.add(plans, seed, workload_seconds)

    async def _capture(self, caller: Caller, folder: Path) -> list[Problem]:
        from envclone.clones.keeper.capturing import capture

        async with self._turn:
            self._require_up()
            self._require_whole()
            if meddling := self.faults.meddling():
                why = "a copy would keep its harm for good; `envclone fault rm` lifts it"
                raise InputError(*(Problem("not-copyable", f"{fault} is not over, and {why}") for fault in meddling))
            with blaming_full_disk(self._fleet.home.path):
                return await capture(self._fleet, folder, lambda: caller.has_gone)

    async def _renew(self, caller: Caller, state: Path | None, plan: Plan | None, keep_stateless: bool) -> CloneRecord:
        from envclone.clones.keeper.renewing import Renewal

        async with self._turn:
            self._require_up()
            if caller.has_gone:
                raise CloneError("it was interrupted")
            fleet, renewal = self._fleet, Renewal.checked(self._fleet, state, plan)
            keep = renewal.may_keep(self.faults.touched) if keep_stateless and not self._is_half_renewed else set()
            self._is_half_renewed = True
            await self.faults.lift_all()
            for problem in self.faults.stuck():
                caller.send("warning", problem)
            self.faults = Faults(fleet, renewal.order.plan, fleet.home, self.record.id, self.faults.last_id)
            with blaming_full_disk(fleet.home.path):
                await renewal.run(caller, keep)
            self._is_half_renewed = False
            return await self.mark_running(time.time() + fleet.plan.ttl if plan else self.record.expires)

    def _require_up(self) -> None:
        if self.record.state != "running":
            raise CloneError(f"the clone {self.record.name} is still starting")

    def _require_whole(self) -> None:
        if self._is_half_renewed:
            why = "a reset of it is under way, or has failed; `envclone reset` starts it afresh"
            raise CloneError(f"the clone {self.record.name} is not up: {why}")

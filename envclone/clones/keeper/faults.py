"""A clone's faults. Their timers run in the keeper, so each ends on time whatever becomes of who asked for it."""

import asyncio
import time
from collections.abc import Iterable, Sequence

from envclone.clones.fault_state import OVER, FaultEntry, FaultState
from envclone.clones.keeper.acting import ServiceAction
from envclone.clones.keeper.fault_effects import EdgeEffect, Effect, ServiceEffect
from envclone.clones.keeper.fault_life import FaultLife
from envclone.clones.keeper.fault_tally import note_open_faults
from envclone.clones.keeper.fleet import Fleet
from envclone.faults.service import Damage, FillDisk, RenewSecret, RunCommand, ServiceFault, strain_of
from envclone.graph.plan import FaultPlan, Plan, edge_name
from envclone.ledger.halts import HaltWatch, refuse_if_held
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, InputError, Problem
from envclone.model.suggest import suggest
from envclone.model.units import show_duration

MOST_AT_ONCE = 200
MOST_REMEMBERED = 100
"""Of faults that are over."""
OPERATION_SECONDS = 120.0


class Faults:
    def __init__(self, fleet: Fleet, plan: Plan, home: Home, clone_id: str, last_id: int = 0) -> None:
        """Ids go on from `last_id`, so that one from before a renewal never names a later fault."""
        self._fleet, self._plan, self._home, self._clone_id = fleet, plan, home, clone_id
        self._lives: dict[str, FaultLife] = {}
        self.last_id = last_id
        self.touched: set[str] = set()
        """The services, as edges spell them, that a fault has been on or at either end of."""
        self._take_stock()

    async def add(
        self, plans: Sequence[FaultPlan], seed: int, workload_seconds: float | None
    ) -> tuple[list[str], float]:
        """Returns their ids, and the moment from which `after` counts. Those with no `after` are in force by then.

        `workload_seconds` says that a workload starts at that moment, and how long it can take at most.
        """
        self._admit(len(plans))
        # All are checked before any begins.
        parts = [self._prepare(plan, number, f"{seed}:{number - 1}") for number, plan in enumerate(plans, 1)]
        self.last_id += len(plans)
        for plan in plans:
            self.touched.update(edge_name(name) for name, _ in plan.instances)
            self.touched.update(end for caller, callee in plan.edges for end in (caller, callee.rpartition(".")[0]))
        fleet, is_far = self._fleet, self._plan.cluster is not None
        added = [FaultLife(*part, fleet.hub, fleet.redact, self._patience(), is_far=is_far) for part in parts]
        for life in added:
            self._lives[life.id] = life
            life.task.add_done_callback(lambda _: self._take_stock())
        self._take_stock()
        await asyncio.gather(*(life.ready(under_load=workload_seconds is not None) for life in added))
        origin = time.monotonic()
        for life in added:
            life.set_timers(origin, workload_seconds)
        return [life.id for life in added], origin

    async def lift(self, ids: Sequence[str] | None, hurry: bool, patience: float | None) -> list[FaultEntry]:
        """Lift these, or all that are not over, and wait up to `patience` for them to be undone.

        With `hurry`, a service that is still stopping is killed. To lift a fault that is over does no harm.
        """
        lives = self._open() if ids is None else self._find(ids)
        given_up = [life for life in lives if life.state.phase == "stuck" and ids is not None]
        for life in given_up:
            life.state.phase = "failed"
        for life in lives:
            life.lift(hurry=hurry)
        self._take_stock()
        await _undone(lives, patience)
        return [await life.entry() for life in lives]

    async def lift_all(self) -> None:
        await self.lift(None, True, None)

    def halt(self) -> list[tuple[str, str, str]]:
        """Lift all, without waiting for anything. Returns the id, kind and target of each."""
        for life in (lives := self._open()):
            if self._plan.is_trial:  # Even if the halt could leave no mark, the trial must not hold.
                life.state.failure = life.state.failure or "was halted"
            life.lift(hurry=True)
        return [(life.id, life.plan.kind, life.plan.target) for life in lives]

    async def unlifted(self, ids: Sequence[str], patience: float) -> dict[str, str]:
        """Why some of those that `halt` named are still there, by id.

        A trial's clone is about to go, and with it all but what a command may have done elsewhere.
        """
        lives = [life for life in self._find(ids) if not self._plan.is_trial or _runs_command(life.plan)]
        await _undone(lives, patience)
        return {
            life.id: f"the fault {life.plan.kind} on {life.plan.target} "
            + ((life.state.phase == "stuck" and life.state.failure) or f"was not undone in {show_duration(patience)}")
            for life in lives
            if life.state.phase not in OVER
        }

    @property
    def must_be_lifted(self) -> bool:
        """Whether removing the clone might leave something of a fault behind."""
        return any(life.effect.outlives_clone and not life.task.done() for life in self._lives.values())

    def meddling(self) -> list[str]:
        """Those that are not over, and change data or secrets. Each is in words."""
        return [
            f"the fault {life.plan.kind} on {life.plan.target}"
            for life in self._open()
            if isinstance(life.plan.fault, ServiceFault)
            and isinstance(strain_of(life.plan.fault), Damage | FillDisk | RenewSecret | RunCommand)
        ]

    def stuck(self) -> list[Problem]:
        return [
            Problem("stuck-fault", f"the fault {life.plan.kind} on {life.plan.target} {life.state.failure}")
            for life in self._open()
        ]

    async def entries(self, ids: Sequence[str] | None) -> list[FaultEntry]:
        return [await life.entry() for life in (list(self._lives.values()) if ids is None else self._find(ids))]

    def _admit(self, count: int) -> None:
        """Nothing is awaited from here until they are listed, so a halt either refuses them or finds them."""
        if self._plan.is_trial:
            HaltWatch(self._home, self._plan.halt_mark).check()
            return
        refuse_if_held(self._home)
        if len(self._open()) + count > MOST_AT_ONCE:
            raise InputError(f"a clone takes up to {MOST_AT_ONCE} faults at once; `envclone fault rm` lifts some")

    def _prepare(self, plan: FaultPlan, number: int, seed: str) -> tuple[str, FaultPlan, Effect, FaultState]:
        fault_id, state, fleet = str(self.last_id + number), FaultState(), self._fleet
        if not isinstance(plan.fault, ServiceFault):
            return fault_id, plan, EdgeEffect(fault_id, plan, plan.fault, seed, fleet.hub, state), state
        for name, replica in plan.instances:
            if (name, replica) not in fleet.replicas:
                raise CloneError(f"the fault {plan.kind} on {plan.target} needs {name}/{replica}, which is not running")
        return fault_id, plan, ServiceEffect(ServiceAction(plan, seed, fleet), plan.fault, state), state

    def _patience(self) -> float:
        """How long it may take to apply a fault, or to undo it."""
        containers = (service.container for service in self._plan.services if service.container)
        return OPERATION_SECONDS + max((float(c.options.get("stop_grace_period", 0)) for c in containers), default=0)

    def _open(self) -> list[FaultLife]:
        return [life for life in self._lives.values() if life.state.phase not in OVER]

    def _find(self, ids: Sequence[str]) -> list[FaultLife]:
        """One that ended long ago is left out."""
        for fault_id in ids:
            is_number = fault_id.isascii() and fault_id.isdecimal() and len(fault_id) < 19 and fault_id[0] != "0"
            if not is_number or int(fault_id) > self.last_id:
                choices = suggest(fault_id, (life.id for life in self._open())) if self._open() else "none is in force"
                raise InputError(Problem("unknown-fault", f"this clone has had no fault {fault_id!r}; {choices}"))
        return [self._lives[fault_id] for fault_id in ids if fault_id in self._lives]

    def _take_stock(self) -> None:
        """Forget the oldest, and leave the count where `ls` and `halt` find it without asking."""
        if not self._plan.is_trial:
            over = [life for life in self._lives.values() if life.state.phase in OVER]
            for life in sorted(over, key=lambda life: life.state.ended or 0)[:-MOST_REMEMBERED]:
                del self._lives[life.id]
        note_open_faults(self._home, self._clone_id, len(self._open()))


def _runs_command(plan: FaultPlan) -> bool:
    return isinstance(plan.fault, ServiceFault) and any(isinstance(each, RunCommand) for each in plan.fault.begin())


async def _undone(lives: Iterable[FaultLife], patience: float | None) -> None:
    if tasks := [life.task for life in lives]:
        await asyncio.wait(tasks, timeout=patience)

"""One fault on services, from its begin to its healing. Neither raises: what goes wrong is kept in `failure`."""

import asyncio
from collections.abc import Awaitable, Iterable, Sequence
from typing import TYPE_CHECKING, cast

from envclone.clones.keeper.replica import Replica
from envclone.faults.service import Operation, ServiceFault, strain_of
from envclone.graph.plan import FaultPlan

if TYPE_CHECKING:
    from envclone.clones.keeper.fleet import Fleet
    from envclone.clones.keeper.strains.strain import InForce

NOT_RUNNING = "the service was not running while it was in force"


class ServiceAction:
    def __init__(self, plan: FaultPlan, seed: str, fleet: "Fleet") -> None:
        self.is_stuck = False
        """It could not be undone."""
        self._fault = cast(ServiceFault, plan.fault)
        self._replicas = [fleet.replicas[instance] for instance in plan.instances]
        self._strains: Sequence[InForce] = ()
        if strain := strain_of(self._fault):
            from envclone.clones.keeper.strains.choice import strains_of

            self._strains = strains_of(strain, plan, seed, fleet)
        self._acted = 0
        self._failure: str | None = None
        self._beginning: asyncio.Future[str | None] | None = None
        self._is_healed = False

    @property
    def fired(self) -> int:
        return self._acted + sum(strain.fired for strain in self._strains)

    @property
    def failure(self) -> str | None:
        return self._failure or next(filter(None, (strain.failure for strain in self._strains)), None)

    @property
    def why_idle(self) -> str:
        return next(filter(None, (strain.why_idle for strain in self._strains)), NOT_RUNNING)

    async def begin(self) -> None:
        if not self._is_healed:
            steps = [strain.begin() for strain in self._strains] or self._steps(self._fault.begin(), counts=True)
            self._beginning = asyncio.ensure_future(_first_failure(steps))
            self._failure = await asyncio.shield(self._beginning) or self._failure

    async def hurry(self) -> None:
        await _first_failure(replica.hurry() for replica in self._replicas)

    async def heal(self) -> None:
        """Also while it begins, and after that has failed."""
        was_healed, self._is_healed = self._is_healed, True
        if was_healed or self._beginning is None:
            return
        for strain in self._strains:
            strain.interrupt()
        earlier = await asyncio.shield(self._beginning)
        steps = [strain.end() for strain in self._strains] or self._steps(self._fault.heal(), counts=False)
        failure = await asyncio.shield(_first_failure(steps))
        self._failure, self.is_stuck = failure or earlier, failure is not None

    def _steps(self, operations: Sequence[Operation], *, counts: bool) -> list[Awaitable[None]]:
        async def on(replica: Replica) -> None:
            """Each is tried whatever failed before, since they come in pairs."""
            results = [(await asyncio.gather(replica.perform(each), return_exceptions=True))[0] for each in operations]
            self._acted += counts and True in results
            for error in (result for result in results if isinstance(result, Exception)):
                raise error

        return [on(replica) for replica in self._replicas]


async def _first_failure(steps: Iterable[Awaitable[None]]) -> str | None:
    results = await asyncio.gather(*steps, return_exceptions=True)
    return next((str(result) or repr(result) for result in results if result is not None), None)

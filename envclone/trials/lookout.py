"""Asking, while the workload runs, whether any condition of `abort_when` has come true."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from envclone.clones.live import LiveClone
from envclone.trials.abort import AbortWatch
from envclone.trials.ai_verdicts.aborting import ObservedWatch
from envclone.trials.evidence import Evidence, count_calls
from envclone.trials.planning import TrialPlan

if TYPE_CHECKING:
    from envclone.trials.observing.witness import Witness


class Lookout:
    def __init__(self, plan: TrialPlan, clone: LiveClone, evidence: Evidence, witness: "Witness | None") -> None:
        self._plan, self._clone, self._evidence, self._witness = plan, clone, evidence, witness
        experiment = self._experiment = plan.experiment
        start = min(fault.after for fault in plan.faults) if plan.faults and experiment.window != "all" else 0
        self._requests = AbortWatch(experiment.abort_when, evidence.samples, experiment.workload.rate, start)
        self._observed = ObservedWatch(plan)

    def note(self, index: int) -> None:
        """A pass has finished."""
        self._requests.note(index)

    async def reason(self, fault_ids: Sequence[str]) -> str | None:
        reason = self._requests.reason(await self._calls_so_far(fault_ids))
        if reason is None and self._witness and self._observed.is_due():
            return await asyncio.to_thread(self._observed_reason, self._witness, fault_ids)
        return reason

    def _observed_reason(self, witness: "Witness", fault_ids: Sequence[str]) -> str | None:
        run = witness.run(self._evidence.began or 0, fault_ids, is_over=False)
        return self._observed.reason(run, self._evidence.control)

    async def _calls_so_far(self, ids: Sequence[str]) -> dict[str, int]:
        names = [condition.measure for condition in self._experiment.abort_when if condition.edge]
        if not names:
            return {}
        before = self._evidence.calls_at_start
        if ids and self._experiment.window != "all":
            entries = await asyncio.to_thread(self._clone.faults, ids)
            if not (begun := [entry.state for entry in entries if entry.state.started]):
                return {}
            before = min(begun, key=lambda state: state.started or 0).calls_at_start
        now, edges = await asyncio.to_thread(self._clone.calls), self._plan.edges
        return {name: count_calls(edges[name], now) - count_calls(edges[name], before) for name in names}

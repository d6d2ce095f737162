"""The part of a trial that happens in the clone: before, baseline, workload under faults, recovery, probes."""

import asyncio
import time
from collections.abc import Awaitable, Sequence
from typing import TextIO

import aiohttp

from envclone.clones.live import LiveClone
from envclone.clones.making import Progress
from envclone.clones.redaction import likely_secrets
from envclone.graph.plan import AWS, FaultPlan
from envclone.model.errors import CloneError
from envclone.model.units import show_duration
from envclone.model.workload import CommandStep, Step
from envclone.trials import probes
from envclone.trials.abort import AbortWatch
from envclone.trials.baseline import baseline_count, baseline_flaw
from envclone.trials.client import OverloadError, Visit, open_session, perform
from envclone.trials.commands import CommandError, run_command
from envclone.trials.evidence import CANNOT_KEEP_UP, Evidence, count_calls
from envclone.trials.load import Load
from envclone.trials.planning import TrialPlan
from envclone.trials.recovery import recover
from envclone.trials.samples import Samples
from envclone.trials.steps import PreparedStep, StepError, as_text

LOOK_EVERY = 0.1


class InvalidTrialError(Exception):
    """The trial can prove nothing, for this reason."""


class Exercise:
    def __init__(self, plan: TrialPlan, clone: LiveClone, seed: int, progress: Progress) -> None:
        self.evidence = Evidence()
        self._plan, self._clone, self._seed, self._progress = plan, clone, seed, progress
        self._experiment, self._workload = plan.experiment, plan.experiment.workload
        self._visit = Visit(clone.lookup)

    async def run(self, *, control: bool = False) -> Evidence:
        """As a `control`, it runs the workload with no faults and stops there."""
        try:
            with self._clone.folder.results.open("w") as results:
                async with open_session(reuse=not self._targets_replicas()) as session:
                    await self._before(session)
                    if self._workload.command:
                        await self._run_command(() if control else self._plan.faults)
                    else:
                        await self._run_requests(session, results)
            if not self.evidence.aborted and not control:
                await self._probe()
        except InvalidTrialError as error:
            self.evidence.invalid = str(error)
        except OverloadError as error:
            self.evidence.invalid = f"{CANNOT_KEEP_UP}: {error}"
        except OSError as error:
            raise CloneError(f"the trial's files in the clone cannot be written: {error}") from None
        for name, crash in self._clone.crashes():
            if name == AWS:
                self.evidence.invalid = f"during the trial, {crash.message}"
            else:
                self.evidence.warnings.append(f"during the trial, {crash.message}")
        self.evidence.warnings += map(str, self._clone.notices())
        return self.evidence

    def _targets_replicas(self) -> bool:
        """The hub picks a replica for each connection, so one kept connection would spare all the others."""
        contracts = self._plan.constellation.contracts
        runs = (contracts[product.rpartition(".")[0]].run for product in self._plan.products.values())
        return any(run and run.replicas > 1 for run in runs)

    def _prepared(self, step: Step) -> PreparedStep:
        service, _, key = (product := self._plan.products[step.target]).rpartition(".")
        if (url := self._clone.record.services[service]["endpoints"].get(key)) is None:
            raise InvalidTrialError(f"nothing in the clone serves {product}")
        return PreparedStep(step, url.replace("tcp://", "http://"), self._clone.redact)

    def _lookup(self, name: str) -> str:
        return as_text(self._visit.value(name))

    async def _before(self, session: aiohttp.ClientSession) -> None:
        for number, step in enumerate(self._experiment.before, 1):
            self._progress("before", f"step {number}", False)
            try:
                if isinstance(step, CommandStep):
                    finished = await run_command(self._clone, step.command, step.service, self._lookup, step.timeout)
                    if finished.code:
                        raise CommandError(finished.ending)
                else:
                    await perform(session, [self._prepared(step)], self._visit, self._workload.time_limit)
            except (CommandError, StepError) as error:
                raise InvalidTrialError(f"step {number} of `before` failed: {error}") from None
            kept = {name: as_text(value) for name, value in (self._visit.saved | self._visit.cookies).items()}
            self._clone.redact.add(likely_secrets(kept))
        if self._experiment.before:
            self._progress("before", "done", True)

    async def _run_command(self, faults: Sequence[FaultPlan]) -> None:
        async def command() -> None:
            workload = self._workload
            try:
                finished = await run_command(
                    self._clone, workload.command or (), workload.service, self._lookup, workload.time_limit
                )
            except CommandError as error:
                raise InvalidTrialError(f"the workload's command {error}") from None
            self.evidence.values["exit"], self.evidence.command_ending = finished.code, finished.ending

        self._progress("workload", "running", False)
        ids, _ = self._begin(faults)
        await self._watched(command(), ids, self._abort_watch())
        self._progress("workload", "done", True)

    async def _run_requests(self, session: aiohttp.ClientSession, results: TextIO) -> None:
        workload, evidence = self._workload, self.evidence
        steps = [self._prepared(step) for step in workload.all_steps]
        load = Load(self._plan, session, steps, self._visit, results, self._seed)
        if warmup := workload.warmup if isinstance(workload.warmup, int) else round(workload.warmup * workload.rate):
            await self._unfaulted(load, "warmup", warmup)
        usual_errors = 0.0
        if self._plan.faults:
            count = baseline_count(workload.rate)
            baseline = await self._unfaulted(load, "baseline", count)
            if flaw := baseline_flaw(self._experiment, baseline):
                raise InvalidTrialError(flaw)
            usual_errors = baseline.failed / count
        watch = self._abort_watch()
        load.on_finish = watch.note if self._experiment.abort_when else None
        ids, origin = self._begin(self._plan.faults)
        await self._watched(load.run(evidence.samples, "workload", self._plan.count, origin), ids, watch)
        self._progress("workload", f"{len(evidence.samples)} requests, {evidence.samples.failed} failed", True)
        if not evidence.aborted and (ends := [end for fault in evidence.faults if (end := fault.spent or fault.ended)]):
            await self._recover(load, max(ends), usual_errors)

    async def _unfaulted(self, load: Load, phase: str, count: int) -> Samples:
        samples = Samples()
        self._progress(phase, "running", False)
        await load.run(samples, phase, count, time.monotonic())
        self._progress(phase, f"{count} requests, {samples.failed} failed", True)
        return samples

    def _abort_watch(self) -> AbortWatch:
        rate, faults = self._workload.rate, self._plan.faults
        start = min(fault.after for fault in faults) if faults and self._experiment.window != "all" else 0
        return AbortWatch(self._experiment.abort_when, self.evidence.samples, rate, start)

    def _begin(self, faults: Sequence[FaultPlan]) -> tuple[list[str], float]:
        for _, crash in self._clone.crashes():
            raise InvalidTrialError(f"before any fault, {crash.message}")
        self.evidence.calls_at_start = self._clone.calls()
        return self._clone.add_faults(faults, self._seed, under_load=True)

    async def _watched(self, workload: Awaitable[None], ids: list[str], watch: AbortWatch) -> None:
        """Run the workload to its end or until it is aborted, and lift the faults either way."""
        evidence, task, told = self.evidence, asyncio.ensure_future(workload), time.monotonic()
        try:
            while not task.done() and not evidence.aborted:
                await asyncio.wait([task], timeout=LOOK_EVERY)
                if not self._clone.is_alive:
                    self._clone.calls()  # Raises, and says what became of it.
                evidence.aborted = watch.reason(await self._calls_so_far(ids))
                if evidence.samples and time.monotonic() - told > 0.5:
                    told, samples = time.monotonic(), evidence.samples
                    self._progress("workload", f"{len(samples)} of {self._plan.count}, {samples.failed} failed", False)
        finally:
            task.cancel()
            await asyncio.wait([task])
        evidence.faults = self._clone.lift_faults(ids)
        evidence.calls_at_end = self._clone.calls()
        if not task.cancelled():
            task.result()

    async def _calls_so_far(self, ids: list[str]) -> dict[str, int]:
        names = [condition.measure for condition in self._experiment.abort_when if condition.edge]
        if not names:
            return {}
        before = self.evidence.calls_at_start
        if ids and self._experiment.window != "all":
            if not (begun := [s for s in await asyncio.to_thread(self._clone.fault_states, ids) if s.started]):
                return {}
            before = min(begun, key=lambda state: state.started or 0).calls_at_start
        now, edges = await asyncio.to_thread(self._clone.calls), self._plan.edges
        return {name: count_calls(edges[name], now) - count_calls(edges[name], before) for name in names}

    async def _recover(self, load: Load, ended: float, usual_errors: float) -> None:
        self._progress("recovery", "running", False)
        recovery = await recover(self._experiment, load, self.evidence.samples, ended, usual_errors)
        self.evidence.values["recovery"] = recovery.seconds
        if recovery.seconds is None:
            self.evidence.not_recovered_after = recovery.waited
            self.evidence.warnings.append(f"it had not recovered {show_duration(recovery.waited)} after the last fault")
        self._progress("recovery", "none" if recovery.seconds is None else show_duration(recovery.seconds), True)

    async def _probe(self) -> None:
        await asyncio.to_thread(self._clone.wait_until_settled)
        for name, probe in self._experiment.probes.items():
            self._progress(f"probe {name}", "running", False)
            expectations = [expectation for expectation in self._experiment.expect if expectation.name == name]
            try:
                value = self.evidence.values[name] = await probes.measure(
                    self._clone, probe, expectations, self._lookup
                )
            except probes.ProbeError as error:
                raise InvalidTrialError(f"the probe {name!r} {error}") from None
            self._progress(f"probe {name}", str(value), True)

"""The part of a trial that happens in the clone: before, baseline, workload under faults, recovery, probes."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, TextIO

import aiohttp

from envclone.clones.live import LiveClone
from envclone.clones.making import Progress
from envclone.clones.redaction import likely_secrets
from envclone.graph.edge_profiles import in_force
from envclone.graph.plan import AWS
from envclone.hub.workload.failures import OverloadError, StepError, UnsendableError, spelled
from envclone.hub.workload.steps import PreparedStep
from envclone.hub.workload.templates import as_text
from envclone.hub.workload.visits import Visit, perform
from envclone.model.errors import CloneError
from envclone.model.units import show_duration
from envclone.model.workload import CommandStep, Step
from envclone.trials import probes, senders
from envclone.trials.baseline import baseline_count, baseline_flaw
from envclone.trials.client import open_session, send
from envclone.trials.commands import CommandError, run_command
from envclone.trials.evidence import CANNOT_KEEP_UP, Evidence
from envclone.trials.externals import ThirdParties
from envclone.trials.length import expiry_seconds
from envclone.trials.load import Job, Load, time_limit
from envclone.trials.lookout import Lookout
from envclone.trials.planning import TrialPlan
from envclone.trials.recovery import blind_spot, recover
from envclone.trials.samples import Samples
from envclone.trials.steps import prepare

if TYPE_CHECKING:
    from envclone.trials.observing.witness import Witness

LOOK_EVERY = 0.1


class InvalidTrialError(Exception):
    """The trial can prove nothing, for this reason."""


class Exercise:
    def __init__(
        self,
        plan: TrialPlan,
        clone: LiveClone,
        seed: int,
        progress: Progress,
        *,
        publishes: bool = True,
        is_control: bool = False,
    ) -> None:
        """Unless it `publishes`, what it records of third parties replaces none of the project's files.

        A control gets the same passes, but no faults and no probes, and is never aborted.
        """
        self.evidence, self._publishes, self._is_control = Evidence(), publishes, is_control
        self._faults = () if is_control else plan.faults
        self._plan, self._clone, self._seed, self._progress = plan, clone, seed, progress
        self._experiment, self._workload = plan.experiment, plan.experiment.workload
        self._visit = Visit(clone.lookup)
        self._witness: Witness | None = None
        self._fault_ids: list[str] = []
        if plan.wanted:
            from envclone.trials.observing import witness

            self._witness = witness.Witness(plan, clone, seed)

    async def run(self) -> Evidence:
        try:
            with self._clone.folder.results.open("w") as results:
                async with open_session(reuse=not self._targets_replicas()) as session:
                    await self._before(session)
                    if self._workload.command:
                        async with self._observed(session):
                            await self._run_command()
                    else:
                        await self._run_requests(session, results)
            if not self.evidence.aborted and not self._is_control:
                await self._probe()
        except InvalidTrialError as error:
            self.evidence.invalid = str(error)
        except OverloadError as error:
            self.evidence.invalid = f"{CANNOT_KEEP_UP}: {error}"
        except UnsendableError as error:
            self.evidence.invalid = f"the load could not be sent from inside the clone: {error}"
        except OSError as error:
            raise CloneError(f"the trial's files in the clone cannot be written: {error}") from None
        for name, crash in self._clone.crashes():
            if name == AWS or (self._is_control and self._witness):
                self.evidence.invalid = f"during the trial, {crash.message}"
            else:
                self.evidence.warnings.append(f"during the trial, {crash.message}")
        self.evidence.warnings += map(str, self._clone.notices())
        ThirdParties(self._plan, self._clone).settle(self.evidence, keeps_recordings=self._publishes)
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
        return prepare(step, url.replace("tcp://", "http://"))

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
                    await perform(
                        partial(send, session), [self._prepared(step)], self._visit, time_limit(self._workload)
                    )
            except (CommandError, StepError) as error:
                why = spelled(error.parts, self._clone.redact) if isinstance(error, StepError) else error
                raise InvalidTrialError(f"step {number} of `before` failed: {why}") from None
            kept = {name: as_text(value) for name, value in (self._visit.saved | self._visit.cookies).items()}
            self._clone.redact.add(likely_secrets(kept))
        if self._experiment.before:
            self._progress("before", "done", True)

    async def _run_command(self) -> None:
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
        self._begin()
        await self._watched(command(), self._lookout())
        self._progress("workload", "done", True)

    async def _run_requests(self, session: aiohttp.ClientSession, results: TextIO) -> None:
        steps = [self._prepared(step) for step in self._workload.all_steps]
        log = self._witness.passes if self._witness else None
        job = Job(self._plan, steps, self._visit, results, self._seed, self._clone.redact, log)
        reuse = not self._targets_replicas()
        async with senders.open_load(job, self._clone, session, self.evidence.warnings, reuse=reuse) as load:
            await self._run_phases(load, session)

    async def _run_phases(self, load: Load, session: aiohttp.ClientSession) -> None:
        workload, evidence = self._workload, self.evidence
        evidence.stretches = load.stretches
        if warmup := workload.warmup if isinstance(workload.warmup, int) else round(workload.warmup * workload.rate):
            await self._unfaulted(load, "warmup", warmup)
        usual_errors = 0.0
        if self._plan.faults:
            count = baseline_count(workload.rate)
            baseline = await self._unfaulted(load, "baseline", count)
            has_profile = bool(in_force(self._plan.profile, self._plan.constellation))
            if flaw := baseline_flaw(self._experiment, baseline, has_profile=has_profile):
                raise InvalidTrialError(flaw)
            usual_errors = baseline.failed / count
        async with self._observed(session):
            await self._run_counted(load, usual_errors)

    async def _run_counted(self, load: Load, usual_errors: float) -> None:
        evidence, lookout = self.evidence, self._lookout()
        load.on_finish = lookout.note if lookout else None
        await load.get_ready(evidence.samples, "workload", self._plan.count)
        await self._watched(load.run(evidence.samples, "workload", self._plan.count, self._begin()), lookout)
        self._progress("workload", f"{len(evidence.samples)} requests, {evidence.samples.failed} failed", True)
        if not evidence.aborted and (ends := [end for fault in evidence.faults if (end := fault.spent or fault.ended)]):
            await self._recover(load, max(ends), usual_errors)
        elif self._is_control and self._plan.faults:  # So that it is watched for about as long.
            await self._recover(load, time.monotonic(), usual_errors)

    @asynccontextmanager
    async def _observed(self, session: aiohttp.ClientSession) -> AsyncIterator[None]:
        evidence, witness = self.evidence, self._witness
        if witness is None:
            yield
            return
        async with witness.watching(session, self._visit.cookies):
            yield
            if not evidence.aborted and (ends := [fault.ended for fault in evidence.faults if fault.ended]):
                await witness.await_agreement(max(ends))
        evidence.run = await asyncio.to_thread(witness.run, evidence.began or 0, self._fault_ids)
        evidence.warnings += witness.warnings()
        if witness.flaw:
            raise InvalidTrialError(witness.flaw)

    async def _unfaulted(self, load: Load, phase: str, count: int) -> Samples:
        samples = Samples()
        self._progress(phase, "running", False)
        await load.run(samples, phase, count, time.monotonic())
        self._progress(phase, f"{count} requests, {samples.failed} failed", True)
        return samples

    def _lookout(self) -> Lookout | None:
        may_abort = self._experiment.abort_when and not self._is_control
        return Lookout(self._plan, self._clone, self.evidence, self._witness) if may_abort else None

    def _begin(self) -> float:
        for _, crash in self._clone.crashes():
            raise InvalidTrialError(f"before any fault, {crash.message}")
        self.evidence.calls_at_start, self.evidence.hidden_at_start = self._clone.calls(), self._clone.hidden()
        longest = expiry_seconds(self._plan)
        self._fault_ids, self.evidence.began = self._clone.add_faults(
            self._faults, self._seed, workload_seconds=longest
        )
        return self.evidence.began

    async def _watched(self, workload: Awaitable[None], lookout: Lookout | None) -> None:
        """Run the workload to its end or until it is aborted, and lift the faults either way."""
        evidence, task, told = self.evidence, asyncio.ensure_future(workload), time.monotonic()
        ids = self._fault_ids
        try:
            # From far away the answer takes round trips, for which the first requests must not wait.
            is_slow = senders.is_far_away(self._clone) and not self._workload.command
            entries = await asyncio.to_thread(self._clone.faults, ids) if is_slow else self._clone.faults(ids)
            has_failed = any(entry.failure for entry in entries)
            while not task.done() and not evidence.aborted and not has_failed:
                await asyncio.wait([task], timeout=LOOK_EVERY)
                if not self._clone.is_alive:
                    self._clone.calls()  # Raises, and says what became of it.
                evidence.aborted = await lookout.reason(ids) if lookout else None
                if evidence.samples and time.monotonic() - told > 0.5:
                    told, samples = time.monotonic(), evidence.samples
                    self._progress("workload", f"{len(samples)} of {self._plan.count}, {samples.failed} failed", False)
        finally:
            task.cancel()
            await asyncio.wait([task])
        evidence.ended = time.monotonic()
        lifted = self._clone.lift_faults(ids, hurry=bool(evidence.aborted) or has_failed)
        evidence.faults, evidence.calls_at_end = [entry.state for entry in lifted], self._clone.calls()
        evidence.hidden_at_end = self._clone.hidden()
        if failure := next((entry.failure for entry in lifted if entry.failure), None):
            raise InvalidTrialError(failure)
        if not task.cancelled():
            task.result()

    async def _recover(self, load: Load, ended: float, usual_errors: float) -> None:
        self._progress("recovery", "running", False)
        recovery = await recover(self._experiment, load, self.evidence.samples, ended, usual_errors)
        self.evidence.values["recovery"] = recovery.seconds
        if senders.is_far_away(self._clone) and (doubt := blind_spot(self._experiment, recovery)):
            self.evidence.doubts.append(doubt)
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

"""One replica of a service, as a container. It is restarted here and by nothing else, so that no exit goes unseen."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress

from envclone.graph.plan import ServicePlan
from envclone.hub.tunnel.remote import RemoteHub
from envclone.model.container import Container
from envclone.model.units import show_duration
from envclone.runtimes.body import Body
from envclone.runtimes.containers.background import shared
from envclone.runtimes.containers.image import Image
from envclone.runtimes.containers.life.handle import Exit, Handle
from envclone.runtimes.containers.life.health import check_of
from envclone.runtimes.containers.life.hooks import run_hooks
from envclone.runtimes.containers.life.ports import Ports
from envclone.runtimes.containers.life.readiness import Readiness
from envclone.runtimes.containers.life.restarts import Restarts
from envclone.runtimes.containers.life.run import Run
from envclone.runtimes.protocol import STOP_GRACE, Address, StartError

KILL_PATIENCE = 30.0
Killed = Callable[[], AbstractAsyncContextManager[None]]
"""Inside it, the container has been killed for want of memory, and is not yet restarted."""


class ContainerInstance:
    def __init__(
        self,
        service: ServicePlan,
        container: Container,
        image: Image,
        handle: Handle,
        address: str | None,
        hub: Callable[[], Awaitable[RemoteHub]],
        tell: Callable[[str], None],
        body: Callable[[Callable[[], bool], Killed], Body],
        recreate: Callable[[], Awaitable[None]],
    ) -> None:
        """`recreate` gives the container its service's new settings, or raises StartError."""
        self.name = handle.name
        self.body = body(lambda: self.is_alive, self._killed)
        self.is_outdated = False
        """Its settings have changed, so that its next start needs a new container."""
        self._is_stopping = False
        self._recreate = recreate
        self.restarts = 0
        self.exits: list[tuple[float, Exit]] = []
        """When it ended though nobody had stopped it, and no crash is reported: it finished, or is started again."""
        self.doubts: list[str] = []
        """Sentences that continue the service's name."""
        self._service, self._container, self._handle = service, container, handle
        self._address, self._hub, self._tell = address, hub, tell
        self._ports = Ports.of(service, container, image.config)
        self._check = check_of(container.health, image.config)
        self._stop_signal = container.options.get("stop_signal") or image.config.get("StopSignal") or "SIGTERM"
        self._run: Run | None = None
        self._life: asyncio.Task[None] | None = None
        self._tried = asyncio.Event()
        self._start_failure = "was not started"
        self._stopped = asyncio.Event()
        self._turn = asyncio.Lock()
        self._deadline, self._was_ready, self._is_retired = 0.0, False, False

    @property
    def is_alive(self) -> bool:
        return self._run is not None and not self._run.exit.done()

    async def start(self) -> None:
        try:
            async with self._turn:
                self._run, self._stopped, self._was_ready = None, asyncio.Event(), False
                self._handle.thawed.set()
                run = await self._launch()
                self._deadline = time.monotonic() + self._service.ready_within
                self._life = shared(self._supervise(run, self._stopped))
            await run_hooks(self._container.post_start, self._handle, run, self._service.ready_within)
        except StartError as error:
            self._start_failure = str(error)
            raise
        finally:
            self._tried.set()

    async def ready(self) -> Mapping[str, Address]:
        """The hub knows the addresses, so there are none to return."""
        run = await self._current()
        while not await run.reaches(self._finishing if self._service.job else self._serving):
            if self._has_finished(run.exit.result()):
                break
            run = await self._after(run, "ready")
        self._was_ready = True
        return {}

    async def healthy(self) -> None:
        if self._check is None:
            raise StartError("has no health check, so nothing can wait for it with `condition: service_healthy`")
        run = await self._current()
        while not await run.reaches(self._health):
            run = await self._after(run, "healthy")

    async def ended(self) -> str | None:
        run = await self._current()
        while following := await run.successor():
            run = following
        return None if self._has_finished(run.exit.result()) else run.story

    async def stop(self, signal_name: str) -> None:
        async with self._turn:
            self._stopped.set()
            if self._run and self.is_alive:
                await self._handle.signal(self._stop_signal if signal_name == "SIGTERM" else signal_name)
                if not self._handle.thawed.is_set():
                    await self._handle.unpause()
                grace = self._container.options.get("stop_grace_period", STOP_GRACE)
                self._is_stopping = True
                await asyncio.wait([self._run.exit], timeout=grace)
                self._is_stopping = False
                if self.is_alive:
                    await self._handle.signal("SIGKILL")
                    await asyncio.wait([self._run.exit], timeout=KILL_PATIENCE)
            self._handle.thawed.set()

    async def prepare(self) -> None:
        await self._handle.prepare()

    async def hurry(self) -> None:
        if self._is_stopping:
            self._is_stopping = False
            await self._handle.signal("SIGKILL")

    async def freeze(self) -> None:
        async with self._turn:
            self._handle.thawed.clear()
            if self.is_alive:
                await self._handle.pause()

    async def thaw(self) -> None:
        async with self._turn:
            if self.is_alive and not self._handle.thawed.is_set():
                await self._handle.unpause()
            self._handle.thawed.set()

    @asynccontextmanager
    async def retiring(self) -> AsyncIterator[None]:
        """The container is removed inside this. Another takes its name and its log, so nothing of it may linger."""
        self._is_retired = True
        self._stopped.set()
        self._handle.thawed.set()
        self._handle.detach()
        yield
        if self._run:
            await asyncio.wait([self._run.exit], timeout=KILL_PATIENCE)

    async def _current(self) -> Run:
        """One that depends on it may ask before it has started."""
        await self._tried.wait()
        async with self._turn:
            if self._run is None:
                raise StartError(self._start_failure)
            return self._run

    async def _launch(self) -> Run:
        hub = await self._hub()
        if self._is_retired:
            raise StartError("was replaced")
        if self.is_outdated:
            self.is_outdated = False
            await self._recreate()
        ending = await self._handle.launch()
        readiness = Readiness(self._service, self._handle, hub, self._address, self._ports, self._tell)
        self._run = Run(ending, readiness)
        if self.body.disk.is_full:
            # Its tracer can join it only once it runs, and it must not get far before that.
            await self._handle.pause()
            try:
                await self.body.disk.follow_start()
            finally:
                await self._handle.unpause()
        return self._run

    @asynccontextmanager
    async def _killed(self) -> AsyncIterator[None]:
        async with self._turn:
            if self._run and self.is_alive:
                self._handle.is_out_of_memory = True
                await self._handle.signal("SIGKILL")
                if not self._handle.thawed.is_set():
                    await self._handle.unpause()
                await asyncio.wait([self._run.exit], timeout=KILL_PATIENCE)
            yield

    async def _supervise(self, run: Run, stopped: asyncio.Event) -> None:
        restarts = Restarts(self._container, is_job=self._service.job)
        try:
            while restarts.follow(ending := await asyncio.shield(run.exit)) and not stopped.is_set():
                self.exits.append((time.monotonic(), ending))
                back_off = restarts.next_back_off(time.monotonic() - run.readiness.began)
                if not self._was_ready and time.monotonic() + back_off >= self._deadline:
                    break
                if not self._was_ready and not restarts.count:
                    self._tell(f"it {ending.story}, and is started again")
                if (following := await self._restart(back_off, stopped)) is None:
                    break
                self.restarts, restarts.count = self.restarts + 1, restarts.count + 1
                following.restarts, following.previous = restarts.count, ending
                run.hand_over(following)
                run = following
            else:
                if self._has_finished(ending) and not stopped.is_set():
                    self.exits.append((time.monotonic(), ending))
        except StartError as error:
            run.epilogue = f", and then {error}"
        finally:
            run.hand_over(None)

    async def _restart(self, back_off: float, stopped: asyncio.Event) -> Run | None:
        with suppress(TimeoutError):
            await asyncio.wait_for(stopped.wait(), back_off)
        while not stopped.is_set():
            await self._handle.thawed.wait()
            async with self._turn:
                if self._handle.thawed.is_set() and not stopped.is_set():
                    return await self._launch()
        return None

    def _has_finished(self, ending: Exit) -> bool:
        return ending.code == 0 and (self._service.job or self._service.from_compose)

    async def _after(self, run: Run, state: str) -> Run:
        if following := await run.successor():
            return following
        if self._service.job and state == "ready":
            raise StartError(run.story)
        hint = "; a service must stay in the foreground, and one that is meant to finish needs `job: true`"
        needs_hint = run.exit.result().code == 0 and not self._has_finished(run.exit.result())
        raise StartError(f"{run.story} before it was {state}{hint * needs_hint}")

    async def _serving(self, run: Run) -> None:
        await run.readiness.promises_kept(self._deadline)
        doubts = []
        if self._check:
            if await self._passes_check(run):
                return
            doubts.append(
                f"has a health check that cannot run, so its ports were watched: it {run.readiness.last_complaint}"
            )
        doubts += filter(None, [await run.readiness.settled()])
        self.doubts += [doubt for doubt in doubts if doubt not in self.doubts]

    async def _passes_check(self, run: Run) -> bool:
        """False if the check cannot run. Under Compose, that harms only those that wait for it."""
        health, missing = run.pursuit(self._health), asyncio.create_task(run.readiness.check_is_missing.wait())
        try:
            await asyncio.wait([health, missing], return_when=asyncio.FIRST_COMPLETED)
        finally:
            missing.cancel()
        if run.readiness.check_is_missing.is_set():
            return False
        health.result()
        return True

    async def _health(self, run: Run) -> None:
        if self._check:
            await run.readiness.healthy(self._check)

    async def _finishing(self, _: Run) -> None:
        await asyncio.sleep(self._deadline - time.monotonic())
        limit = show_duration(self._service.ready_within)
        raise StartError(f"had not finished after {limit}; run.ready_within sets that limit")

"""One replica of a service, as a process and all that it starts."""

import asyncio
import signal
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from envclone.graph.plan import PortPlan, ServicePlan
from envclone.ledger.home import CloneFolder
from envclone.model.units import show_duration
from envclone.runtimes.process import readiness
from envclone.runtimes.process.activity import observe
from envclone.runtimes.process.body import ProcessBody
from envclone.runtimes.process.family import Family
from envclone.runtimes.process.identity import send_signal
from envclone.runtimes.process.launch import Launch, describe_exit, spawn
from envclone.runtimes.process.table import MARK_VARIABLE
from envclone.runtimes.protocol import STOP_GRACE, Address, StartError

WATCH_EVERY = 1.0
# A service may open a debug or metrics port first. One that then does nothing for this long will open no other.
IDLE_ON_OTHER_PORT = 3.0
IDLE_CPU_SECONDS = 0.15
SETTLE_LEAST, SETTLE_MOST = 0.4, 3.0


@dataclass(frozen=True)
class Surroundings:
    """What an instance needs from the clone around it."""

    record: Callable[[str], None]
    """Notes a new process in the ledger."""
    tell: Callable[[str], None]
    """Reports why it is not ready yet."""
    may_be_blocked: Callable[[], bool]
    """Whether something that it calls is still starting."""
    clone: CloneFolder


class ProcessInstance:
    def __init__(self, service: ServicePlan, launch: Launch, ports: Mapping[str, int], around: Surroundings) -> None:
        self._service, self._ports, self._around = service, ports, around
        self.launch = launch
        """What the next start uses."""
        self._promised = [port for port in service.ports if port.promised]
        self._process: asyncio.subprocess.Process
        self._family = Family(launch.environment[MARK_VARIABLE])
        self._started = False
        self._complaints: dict[PortPlan, str] = {}
        self.listens_elsewhere = self._is_stopping = False
        self.body = ProcessBody(
            service.name, around.clone, lambda: self.launch, lambda: self._family, lambda: self.is_alive, around.record
        )

    @property
    def is_alive(self) -> bool:
        return self._started and self._process.returncode is None

    @property
    def family(self) -> Family:
        return self._family

    async def start(self) -> None:
        self._process, identity = await spawn(self.launch, self._around.record)
        self._family = Family(self._family.mark, [identity] if identity else [], self.launch.log)
        self._started = True
        self.body.cpu.note_pause(False)
        if self.body.disk.is_full:
            async with self.body.paused_for_disk(self._process.pid):
                await self.body.disk.follow_start()

    async def ended(self) -> str:
        code = await self._process.wait()
        is_victim = self.body.memory.victim in self._family.founders
        return "ran out of memory and was killed" if is_victim else describe_exit(code)

    async def ready(self) -> Mapping[str, Address]:
        limit = self._service.ready_within
        try:
            async with asyncio.timeout(limit):
                return await (self._succeeded() if self._service.job else self._serving())
        except TimeoutError:
            state = "had not finished" if self._service.job else "was not ready"
            cause = "".join(f": {complaint}" for complaint in set(self._complaints.values()))
            raise StartError(f"{state} after {show_duration(limit)}{cause}; run.ready_within sets that limit") from None

    async def stop(self, signal_name: str) -> None:
        self._is_stopping = True
        try:
            await asyncio.to_thread(self._family.end, signal.Signals[signal_name], STOP_GRACE)
            await self._process.wait()
        finally:
            self._is_stopping = False

    async def hurry(self) -> None:
        members = await asyncio.to_thread(self._family.members) if self._is_stopping else ()
        # The search took time, in which the stop may have ended and another run begun.
        for member in members if self._is_stopping else ():
            send_signal(member, signal.SIGKILL)

    async def freeze(self) -> None:
        self.body.cpu.note_pause(True)
        await asyncio.to_thread(self._family.freeze)

    async def thaw(self) -> None:
        self.body.cpu.note_pause(False)
        await asyncio.to_thread(self._family.signal, signal.SIGCONT)

    async def _succeeded(self) -> Mapping[str, Address]:
        if code := await self._process.wait():
            raise StartError(describe_exit(code))
        return {}

    async def _serving(self) -> Mapping[str, Address]:
        serving = asyncio.create_task(self._all_ports() if self._promised else self._settled())
        watches = [asyncio.create_task(self._watch_exit()), asyncio.create_task(self._watch_ports())]
        try:
            done, _ = await asyncio.wait([serving, *watches], return_when=asyncio.FIRST_COMPLETED)
            for watch in done.intersection(watches):
                watch.result()
            return serving.result()
        finally:
            self.listens_elsewhere = False
            for task in (serving, *watches):
                task.cancel()

    async def _all_ports(self) -> Mapping[str, Address]:
        self._complaints = dict.fromkeys(self._promised, readiness.NOT_LISTENING)
        addresses, pauses = {}, readiness.pauses()
        while self._complaints:
            await asyncio.sleep(next(pauses))
            for port in list(self._complaints):
                answer = await readiness.ask(self._ports[port.product], port.ready_path)
                if isinstance(answer, str):
                    self._complaints[port] = answer
                else:
                    addresses[port.product] = answer
                    del self._complaints[port]
        return addresses

    async def _settled(self) -> Mapping[str, Address]:
        """With no port to ask, wait until it has stopped working at its start, when most crashes happen."""
        deadline, quiet_looks = time.monotonic() + SETTLE_MOST, 0
        await asyncio.sleep(SETTLE_LEAST)
        while quiet_looks < 3 and time.monotonic() < deadline:
            activity = await asyncio.to_thread(observe, self._process.pid)
            quiet_looks = 0 if activity.is_busy else quiet_looks + 1
            await asyncio.sleep(0.03)
        return {}

    async def _watch_exit(self) -> None:
        code = await self._process.wait()
        hint = "; a service must stay in the foreground, and one that is meant to finish needs `job: true`"
        raise StartError(f"{describe_exit(code)} before it was ready{'' if code else hint}")

    async def _watch_ports(self) -> None:
        idle_since, cpu_then, told = time.monotonic(), 0.0, ""
        while True:
            await asyncio.sleep(WATCH_EVERY)
            silent = [port for port, complaint in self._complaints.items() if complaint == readiness.NOT_LISTENING]
            if (complaint := next(iter(self._complaints.values()), "")) != told and not silent:
                self._around.tell(told := complaint)
            if not silent:
                continue
            activity = await asyncio.to_thread(observe, self._process.pid)
            silent = [port for port in silent if self._ports[port.product] not in activity.listening]
            others = activity.listening.difference(self._ports.values()) if silent else frozenset()
            self.listens_elsewhere = bool(others)
            if not others or activity.cpu_seconds - cpu_then > IDLE_CPU_SECONDS or self._around.may_be_blocked():
                idle_since, cpu_then = time.monotonic(), activity.cpu_seconds
            for port in silent:
                if port.declared_port in others or time.monotonic() - idle_since >= IDLE_ON_OTHER_PORT:
                    raise StartError(self._ignored_port(port, others))

    def _ignored_port(self, port: PortPlan, others: frozenset[int]) -> str:
        given = "$PORT" if port == self._service.ports[0] else f"${{self.{port.product}.port}}"
        return (
            f"ignores {given}: it listens on {', '.join(map(str, sorted(others)))} and not on "
            f"{self._ports[port.product]}, the free port that it was given for {port.product!r}"
        )

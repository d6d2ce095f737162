"""One replica in a cluster. Each of its starts is a new pod."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

from envclone.hub.tunnel.remote import printable
from envclone.model.container import Hook
from envclone.model.errors import CloneError
from envclone.runtimes.containers.background import in_thread, shared
from envclone.runtimes.containers.image import Image
from envclone.runtimes.containers.life.handle import Exit, Handle, NotRunError
from envclone.runtimes.containers.terminal import NotStartedError
from envclone.runtimes.kubernetes.exec_stream import ExecStream, start_with_settings
from envclone.runtimes.kubernetes.logs import follow_log
from envclone.runtimes.kubernetes.minder import Minder, Report
from envclone.runtimes.kubernetes.pods import Pod
from envclone.runtimes.protocol import FaultError, StartError

LAST_LINES_SECONDS, GLANCE_SECONDS = 10.0, 10.0
PASSING_ON_SECONDS = 0.05
"""Some turns of the event loop, in which an exit goes from task to task."""
_NO_PROGRAM = re.compile(r"executable file not found|no such file or directory")
_CPU_OF_OTHERS = Hook(("sh", "-c", "echo $$; exec cat /proc/[0-9]*/stat"))
TICKS_A_SECOND = 100


class PodHandle(Handle):
    def __init__(
        self,
        name: str,
        log: Path,
        make_pod: Callable[[], Awaitable[Pod]],
        tool_image: Image,
        tell: Callable[[str], None],
        secrets: Sequence[str],
    ) -> None:
        super().__init__(name, log)
        self._secrets = secrets
        self._make_pod, self._tool_image, self._tell = make_pod, tool_image, tell
        self.pod: Pod | None = None
        self.minder: Minder | None = None
        self.limits: Report = {}
        """Those that faults have set. Each new pod gets them."""
        self._is_prepared = self._is_detached = False
        self._ending: asyncio.Task[Exit] | None = None

    async def launch(self) -> asyncio.Task[Exit]:
        if self.pod:
            self.pod.discard()
        began, self.is_out_of_memory = time.monotonic(), False
        pod = self.pod = await self._make_pod()
        self.minder = None
        try:
            if self._is_detached:
                raise StartError("was replaced")
            await pod.started(self._tell)
        except BaseException:
            pod.discard()
            raise
        self.start_seconds, self.minder = time.monotonic() - began, Minder(pod, self._tool_image, self._note_killing)
        self.append(b"")
        ending = self._ending = shared(self._follow(pod))
        if any(self.limits.values()):
            try:
                await self.minder.ask(**self.limits)
            except FaultError as error:
                pod.discard()
                raise StartError(f"could not be limited again: {error}") from None
        elif self._is_prepared:
            self._preparing = shared(self.prepare())
        return ending

    async def end_told(self) -> None:
        """If its pod has ended, wait until those who follow it have heard."""
        if self.pod and self.pod.has_ended and self._ending and not self._ending.done():
            await asyncio.wait([self._ending])
            await asyncio.sleep(PASSING_ON_SECONDS)

    def detach(self) -> None:
        self._is_detached = True
        if self.pod:
            self.pod.discard()

    def append(self, output: bytes) -> None:
        if not self._is_detached:
            super().append(output)

    async def prepare(self) -> None:
        self._is_prepared = True
        with suppress(CloneError):  # The fault itself will say why.
            await self._order("reach")

    async def signal(self, name: str) -> None:
        await self._order("signal", signal=name)

    async def pause(self) -> None:
        await self._order("pause", frozen=True)

    async def unpause(self) -> None:
        await self._order("resume", frozen=False)

    async def run(self, hook: Hook, timeout: float) -> tuple[int | None, bytes]:
        if self.pod is None or self.pod.has_ended:
            raise NotRunError("it is not running")
        try:
            stream = await in_thread(_start, self.pod, hook, self._secrets)
            try:
                return await asyncio.wait_for(in_thread(stream.result), timeout)
            except TimeoutError:
                return None, b""
            finally:
                stream.close()
        except (OSError, NotStartedError) as error:
            raise NotRunError(printable(error).rpartition("container process: ")[2]) from None

    async def cpu_seconds(self) -> float | None:
        """The cgroup's own count would have the work of asking for it. An image with no shell passes for idle."""
        try:
            own, *stats = (await self.run(_CPU_OF_OTHERS, GLANCE_SECONDS))[1].decode(errors="replace").split("\n")
        except NotRunError as error:
            return 0.0 if _NO_PROGRAM.search(str(error)) else None
        times = (stat.rpartition(")")[2].split()[11:15] for stat in stats if stat.partition(" ")[0] != own)
        return sum(int(ticks) for each in times for ticks in each if ticks.isdigit()) / TICKS_A_SECOND

    async def has_processes(self) -> bool:
        try:
            return (await self.run(Hook(("true",)), GLANCE_SECONDS))[0] in (0, None)
        except NotRunError as error:
            return "executable file not found" in str(error)

    async def _order(self, verb: str, **order: object) -> None:
        try:
            if self.minder:
                await self.minder.ask(**order)
        except FaultError as error:
            raise CloneError(f"could not {verb} {self.name}: {error}") from None

    def _note_killing(self) -> None:
        self.is_out_of_memory = True
        self.memory_kills += 1

    async def _follow(self, pod: Pod) -> Exit:
        copying = shared(in_thread(follow_log, pod, self.append))
        await pod.until(lambda: pod.has_ended or self._is_detached)
        await asyncio.wait([copying], timeout=0 if self._is_detached else LAST_LINES_SECONDS)
        if pod.mishap or not pod.ending:
            return Exit(None, pod.mishap or "was lost")
        self.is_out_of_memory &= pod.ending["exitCode"] != 0
        return self._exit(pod.ending["exitCode"], was_out_of_memory=pod.ending.get("reason") == "OOMKilled")


def _start(pod: Pod, hook: Hook, secrets: Sequence[str]) -> ExecStream:
    cluster, stream = pod.namespace.cluster, None
    has_settings = hook.environment or hook.working_dir
    if has_settings or any(secret in word for word in hook.command for secret in secrets if secret):
        stream = start_with_settings(
            cluster, pod.path, hook.command, hook.environment, hook.working_dir, has_input=False
        )
    if has_settings and stream is None:
        raise NotStartedError("on Kubernetes that takes a shell in its image")
    return stream or ExecStream(cluster, pod.path, hook.command, has_input=False)

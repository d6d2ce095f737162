"""Our programs beside a service. They run in ephemeral containers, so a pod that meets no fault pays nothing."""

import asyncio
import os
from collections.abc import Callable, Sequence
from typing import Any

from envclone.hub.tunnel.remote import printable
from envclone.runtimes.containers.background import in_thread, shared
from envclone.runtimes.containers.image import Image
from envclone.runtimes.kubernetes import specs
from envclone.runtimes.kubernetes.exec_stream import run_program
from envclone.runtimes.kubernetes.pods import Pod
from envclone.runtimes.protocol import FaultError, StartError
from envclone.runtimes.tools.tool import ANSWER_SECONDS, LONGEST_REPORT, Tool

Report = dict[str, Any]
LAST_BREATH = 5.0
"""How late a cluster may tell that a container has ended."""
TRIES = 3


async def open_tool(pod: Pod, container: str, program: str, *arguments: str) -> Tool:
    try:
        stream = await in_thread(run_program, pod.namespace.cluster, pod.path, container, program, *arguments)
    except OSError as error:
        raise FaultError(f"its helper program could not be started: {printable(error)}") from None
    return Tool(*await asyncio.open_connection(sock=stream.as_socket(), limit=LONGEST_REPORT))


class Minder:
    """Of one pod. Its methods raise FaultError."""

    def __init__(self, pod: Pod, image: Image, on_killing: Callable[[], None]) -> None:
        self._pod, self._image, self._on_killing = pod, image, on_killing
        self._containers: dict[tuple[str, ...], asyncio.Task[str]] = {}
        self._tool: Tool | None = None
        self._reports: asyncio.Queue[Report | FaultError] = asyncio.Queue()
        self._standing: Report = {}
        self._turn = asyncio.Lock()
        self._reviving: asyncio.Task[Report | None] | None = None

    async def container(self, *capabilities: str) -> str:
        """The name of one that runs, and has those."""
        known = self._containers.get(capabilities)
        if known is None or (known.done() and known.exception()):
            self._containers[capabilities] = shared(self._add_container(capabilities))
        return await asyncio.shield(self._containers[capabilities])

    async def ask(self, **order: object) -> Report | None:
        """None if the service has ended. An order that has been given is seen through, whoever stops waiting."""
        return await asyncio.shield(shared(self._ask(order)))

    async def _ask(self, order: Report) -> Report | None:
        async with self._turn:
            self._standing |= {key: value for key, value in order.items() if key != "signal"}
            for tries_left in reversed(range(TRIES)):
                try:
                    if self._pod.has_ended:
                        break
                    if (report := await self._exchange(order))["pids"]:
                        return report
                    raise FaultError("its processes cannot be seen from another container of its pod")
                except FaultError:
                    if not await self._ends_soon() and not tries_left:
                        raise
            return None

    async def _exchange(self, order: Report) -> Report:
        if self._tool is None:
            self._tool = await open_tool(self._pod, await self.container("KILL"), "minder", self._pod.container_id)
            self._reports, order = asyncio.Queue(), self._standing | order
            self._listening = shared(self._listen(self._tool, self._reports))
        self._tool.send(**order)
        try:
            report = await asyncio.wait_for(self._reports.get(), ANSWER_SECONDS)
        except TimeoutError:
            report = FaultError("its helper program did not answer")
        if isinstance(report, FaultError):
            self._drop(self._tool)
            raise report
        return report

    async def _listen(self, tool: Tool, reports: "asyncio.Queue[Report | FaultError]") -> None:
        try:
            while report := await tool.receive():
                if "killing" in report:
                    self._on_killing()
                else:
                    reports.put_nowait(report)
            raise FaultError("its helper program was ended")
        except FaultError as error:
            reports.put_nowait(error)
        self._drop(tool)
        # What is in force goes on without the stream, but nothing would be heard of it.
        if any(self._standing.values()) and not self._turn.locked():
            self._reviving = shared(self._ask({}))

    def _drop(self, tool: Tool | None) -> None:
        if tool:
            tool.close()
        self._tool = None if self._tool is tool else self._tool

    async def _ends_soon(self) -> bool:
        ending = shared(self._pod.until(lambda: self._pod.has_ended))
        await asyncio.wait([ending], timeout=LAST_BREATH / TRIES)
        ending.cancel()
        return self._pod.has_ended

    async def _add_container(self, capabilities: Sequence[str]) -> str:
        name = f"envclone-{os.urandom(3).hex()}"
        body = {"spec": {"ephemeralContainers": [{"name": name, **specs.idle(self._image, capabilities)}]}}
        try:
            path = f"{self._pod.path}/ephemeralcontainers"
            await in_thread(self._pod.namespace.cluster.patch, path, body, "strategic-merge-patch+json")
            await self._pod.started(lambda news: None, name)
        except OSError as error:
            raise FaultError(f"its helper container was refused by the cluster: {printable(error)}") from None
        except StartError as error:
            raise FaultError(f"its helper container {error}") from None
        return name

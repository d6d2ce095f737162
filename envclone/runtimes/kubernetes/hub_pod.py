"""The pod that a clone's hub runs in, and the port-forward to it, which is made again whenever it is cut."""

import asyncio
import re
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from envclone.hub.cluster.agent import ADDRESS_VARIABLE
from envclone.hub.cluster.front import LINE_PORT
from envclone.hub.cluster.line import RUNS, WANTS_CODE, Line
from envclone.hub.cluster.remote import PodHub
from envclone.hub.network.layout import Layout
from envclone.hub.tunnel.bootstrap import OLDEST, TOO_OLD
from envclone.hub.tunnel.bundle import bundle, python_arguments
from envclone.hub.tunnel.remote import printable
from envclone.hub.tunnel.wire import Wire
from envclone.model.errors import CloneError
from envclone.runtimes.containers.background import in_thread, shared
from envclone.runtimes.containers.image import Image
from envclone.runtimes.kubernetes import specs
from envclone.runtimes.kubernetes.channels import Channels, as_socket
from envclone.runtimes.kubernetes.cluster import ApiError
from envclone.runtimes.kubernetes.logs import whole_log
from envclone.runtimes.kubernetes.needs import HUB_BYTES, HUB_CPU
from envclone.runtimes.kubernetes.pods import Pod, Pods
from envclone.runtimes.protocol import StartError

REMEDY = "set ENVCLONE_HUB_IMAGE to an image with Python {}.{} or later as python3".format(*OLDEST)
DATA, PORT_BYTES = 0, 2
FIRST_PAUSE, LONGEST_PAUSE, GREETING_SECONDS, REACH_SECONDS = 0.05, 3.0, 60.0, 60.0


class HubPod:
    def __init__(self, pods: Pods) -> None:
        self._pods, self._wire = pods, Wire()
        self._line, self._code = Line(self._wire), shared(in_thread(bundle))
        self._is_reached = asyncio.Event()
        self._obstacle = "it did not answer"
        self._pod: Pod

    async def make(self, image: Image) -> None:
        container = specs.python(image, [*python_arguments(), str(LINE_PORT)], ["NET_BIND_SERVICE"])
        container["env"] = [{"name": ADDRESS_VARIABLE, "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}]
        container["resources"] = {"requests": specs.amounts(HUB_CPU, HUB_BYTES)}
        try:
            self._pod = await self._pods.make("envclone-hub", "hub", specs.pod_spec(container))
        except StartError as error:
            raise CloneError(f"the hub {error}") from None

    async def reach(self, layout: Layout) -> PodHub:
        """The cluster says that a pod runs up to a second after it does, so this does not wait to be told."""
        hub = PodHub(self._wire, layout, self._account)
        self._holding, ending = shared(self._hold()), shared(self._see_end())
        reached, failing = shared(self._is_reached.wait()), shared(self._give_up())
        await asyncio.wait([reached, failing, ending], return_when=asyncio.FIRST_COMPLETED)
        if reached.done():
            failing.cancel()
            self._ending = ending
            return hub
        raise CloneError(await failing)

    async def _give_up(self) -> str:
        try:
            await self._pod.started(lambda news: None)
        except StartError as error:
            return f"the hub (ENVCLONE_HUB_IMAGE) {error}" + f"; {REMEDY}" * ("could not start" in str(error))
        with suppress(TimeoutError):
            await asyncio.wait_for(self._pod.until(lambda: self._pod.has_ended or self._holding.done()), REACH_SECONDS)
        if not self._pod.has_ended:
            return f"cannot reach the hub by port-forward: {self._obstacle}"
        if version := re.search(re.escape(TOO_OLD) + r"(\S+)", story := await self._account()):
            return f"the hub's image has Python {version[1]}; {REMEDY}"
        return story

    async def _see_end(self) -> None:
        await self._pod.until(lambda: self._pod.has_ended or self._pod.mishap)
        self._wire.close()

    async def _hold(self) -> None:
        await self._pod.until(lambda: self._pod.node)
        pause = FIRST_PAUSE
        while not self._wire.closed.is_set():
            began = time.monotonic()
            try:
                await self._carry(await in_thread(self._forward))
            except (OSError, EOFError) as error:
                self._obstacle = printable(error) if isinstance(error, ApiError) else self._obstacle
                if isinstance(error, ApiError) and error.status in (401, 403) and not self._is_reached.is_set():
                    return
            has_lasted = time.monotonic() - began > LONGEST_PAUSE
            await asyncio.sleep(pause := FIRST_PAUSE if has_lasted else min(pause * 1.15, LONGEST_PAUSE))

    async def _carry(self, forwarded: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=forwarded)
        try:
            async with asyncio.timeout(GREETING_SECONDS):
                if (greeting := await reader.readexactly(1)) == WANTS_CODE:
                    writer.write(await self._code)
                    greeting = await reader.readexactly(1)
            if greeting == RUNS:
                self._is_reached.set()
                await self._line.carry(reader, writer)
        finally:
            writer.transport.abort()

    def _forward(self) -> socket.socket:
        path, cluster = f"{self._pod.path}/portforward", self._pod.namespace.cluster
        channels = Channels(cluster.socket(path, {"ports": LINE_PORT}, "v4.channel.k8s.io"))
        return as_socket(_data_of(channels), partial(channels.send, DATA), channels.close, channels.close)

    async def _account(self) -> str:
        if self._pod.mishap or not self._pod.ending:
            return f"the hub's pod {self._pod.mishap or 'was lost'}"
        last_words = (await in_thread(whole_log, self._pod)).decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([f"the hub exited with code {self._pod.ending.get('exitCode')}", *map(printable, last_words)])


def _data_of(channels: Channels) -> Iterator[bytes]:
    """Each of the two channels starts with the port's number. Anything more on the second is an error."""
    begun: set[int] = set()
    for channel, data in channels.messages():
        if data := data if channel in begun else data[PORT_BYTES:]:
            if channel != DATA:
                return
            yield data
        begun.add(channel)

"""A pod from its making to its end, and why one does not start."""

import asyncio
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count

from envclone.hub.tunnel.remote import printable
from envclone.model.units import show_duration
from envclone.runtimes.containers.background import in_thread, shared
from envclone.runtimes.kubernetes.cluster import ApiError, Json
from envclone.runtimes.kubernetes.namespace import Namespace, is_going
from envclone.runtimes.kubernetes.specs import GATE, LOADED, MAIN, PART_LABEL
from envclone.runtimes.kubernetes.watch import Watch, has_ended
from envclone.runtimes.protocol import StartError

PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError")
OTHER_FAILURES = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
NOT_STARTED = ("StartError", "ContainerCannotRun")
NO_CLASS = re.compile("storageclass.* not found")
PASSING = re.compile(r"pull QPS exceeded|failed to sync \w+ cache|context deadline exceeded")
LOOK_EVERY, EVENTS_EVERY = 0.5, 10.0
CLAIM_SECONDS, HINDERED_SECONDS, LONGEST_START = 120.0, 120.0, 1200.0


class Pods:
    def __init__(self, namespace: Namespace, schedule_within: float, on_lacking: Callable[[str], None]) -> None:
        """`on_lacking` is told of an image that the cluster could not get."""
        self.namespace, self.watch = namespace, Watch(namespace)
        self.schedule_within, self.on_lacking = schedule_within, on_lacking
        self._numbers = count(1)

    async def make(
        self,
        stem: str,
        part: str,
        spec: Json,
        labels: Mapping[str, str] | None = None,
        on_change: Callable[["Pod"], None] = lambda pod: None,
    ) -> "Pod":
        """No name is used twice. Raises StartError."""
        pod = Pod(self, f"{stem}-{next(self._numbers)}", on_change)
        self.watch.listen(pod.name, pod.hear)
        making = shared(
            in_thread(self.namespace.add, "pods", pod.name, {PART_LABEL: part, **(labels or {})}, spec=spec)
        )
        try:
            made = await asyncio.shield(making)
        except ApiError as error:
            raise StartError(f"was refused by the cluster: {printable(error)}") from None
        except asyncio.CancelledError:
            making.add_done_callback(lambda _: pod.discard())
            raise
        self.watch.note_made(pod.name)
        pod.latest = pod.latest or made
        return pod


class Pod:
    def __init__(self, pods: Pods, name: str, on_change: Callable[["Pod"], None]) -> None:
        self.name, self.namespace = name, pods.namespace
        self.latest: Json = {}
        self.is_gone = False
        self._pods, self._on_change = pods, on_change
        self._changed = asyncio.Event()
        self._removal: asyncio.Task[None] | None = None

    @property
    def path(self) -> str:
        return self.namespace.path("pods", self.name)

    @property
    def address(self) -> str | None:
        """Only while it is surely this pod's."""
        addresses = (entry["ip"] for entry in self._status.get("podIPs") or ())
        return None if self.has_ended else next((address for address in addresses if ":" not in address), None)

    @property
    def node(self) -> str | None:
        return self.latest.get("spec", {}).get("nodeName") or None

    @property
    def container_id(self) -> str:
        return str(self._container(MAIN).get("containerID", "")).rpartition("/")[2]

    @property
    def ending(self) -> Json | None:
        return self._container(MAIN).get("state", {}).get("terminated") or None

    @property
    def has_ended(self) -> bool:
        return self.is_gone or has_ended(self.latest)

    @property
    def mishap(self) -> str | None:
        """What the cluster has done to it, to continue a sentence that starts with its name."""
        conditions = (c for c in self._status.get("conditions") or () if c["type"] == "DisruptionTarget")
        if why := self._status.get("message") or next((c.get("message") for c in conditions), None):
            return f"was ended by the cluster: {printable(why)}"
        return "was deleted from the cluster" if self.is_gone or is_going(self.latest) else None

    def hear(self, state: Json | None) -> None:
        if state and has_ended(self.latest) and not has_ended(state):
            return  # The watch is behind a list.
        self.latest, self.is_gone = state or self.latest, state is None
        self._on_change(self)
        self._changed.set()
        self._changed = asyncio.Event()

    async def until(self, holds: Callable[[], object]) -> None:
        while not holds():
            await self._changed.wait()

    async def started(self, tell: Callable[[str], None], container: str = MAIN) -> None:
        """Wait until that container has run. Raises StartError as soon as it is clear that it will not."""
        began = asked = time.monotonic()
        since: dict[str, float] = {}
        while not self._has_run(container):
            now = time.monotonic()
            if (reason := self._unschedulable()) is not None:
                if "scheduling" not in since:
                    tell(f"no node has room for it: {reason}")
                waited = now - since.setdefault("scheduling", now)
                if "persistentvolumeclaim" in reason.lower():
                    news, is_warning = await in_thread(self._last_event, "involvedObject.kind=PersistentVolumeClaim")
                    if (is_warning and NO_CLASS.search(news)) or waited >= max(
                        self._pods.schedule_within, CLAIM_SECONDS
                    ):
                        raise StartError(
                            f"gets no disk: {news if is_warning else reason}; see kubernetes.storage_class"
                        )
                elif waited >= self._pods.schedule_within:
                    remedy = "on a cluster that adds nodes, kubernetes.schedule_within gives it time"
                    if self.latest["spec"].get("affinity"):
                        remedy = "it must be on the node that holds its volumes, so make room there, or try again"
                    raise StartError(f"cannot be scheduled: {reason}; {remedy}")
            elif now - asked >= EVENTS_EVERY:
                asked, (news, is_warning) = now, await in_thread(self._last_event, f"involvedObject.name={self.name}")
                tell(news)
                if is_warning and now - since.setdefault("warning", now) >= HINDERED_SECONDS:
                    raise StartError(f"could not start: {news}")
                if now - began >= max(LONGEST_START, self._pods.schedule_within):
                    raise StartError(f"had not started after {show_duration(now - began)}: {news}")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), LOOK_EVERY)

    def discard(self) -> None:
        """Have it deleted, without waiting."""
        has_failed = self._removal and self._removal.done() and self._removal.exception()
        if (has_failed or not self._removal) and not self.is_gone:
            self._removal = shared(in_thread(self.namespace.cluster.delete, self.path))

    async def remove(self) -> None:
        """Wait until it runs no more. Raises ApiError."""
        self.discard()
        if self._removal:
            await asyncio.shield(self._removal)
        await self.until(lambda: self.has_ended)

    @property
    def _status(self) -> Json:
        return self.latest.get("status") or {}

    def _container(self, name: str) -> Json:
        kind = {MAIN: "containerStatuses", GATE: "initContainerStatuses"}.get(name, "ephemeralContainerStatuses")
        return next((each for each in self._status.get(kind) or () if each["name"] == name), {})

    def _has_run(self, name: str) -> bool:
        if name == MAIN and self._container(GATE) and self._has_run(GATE):
            verdict = self._container(GATE)["state"].get("terminated") or {}
            if verdict.get("exitCode") and not self.mishap:
                raise StartError(f"was not started: {printable(verdict.get('message')).strip()}")
        container = self._container(name)
        waiting, ending = (container.get("state", {}).get(key) or {} for key in ("waiting", "terminated"))
        words = printable(waiting.get("message") or ending.get("message") or waiting.get("reason"))
        if ending.get("reason") in NOT_STARTED:
            raise StartError(f"could not start: {words.rpartition('container process: ')[2].removesuffix(': unknown')}")
        if "running" in container.get("state", {}) or (ending and container.get("containerID")):
            return True
        if self.has_ended:
            raise StartError(self.mishap or "ended before it had started")
        if waiting.get("reason") in PULL_FAILURES and not PASSING.search(words):
            raise StartError(self._lacks(container["image"], words))
        if waiting.get("reason") in OTHER_FAILURES and not PASSING.search(words):
            raise StartError(f"could not start: {words}")
        return False

    def _lacks(self, image: str, words: str) -> str:
        self._pods.on_lacking(image)
        if image.startswith(LOADED):
            return (
                f"has no image on the node {self.node}; see whether kubernetes.load reaches every node of this "
                "cluster, and try again, which loads it again"
            )
        remedy = "check the name, or set kubernetes.pull_secret for a login, or kubernetes.load for a local image"
        return f"has an image that the cluster cannot pull, {image}: {words}; {remedy}"

    def _unschedulable(self) -> str | None:
        for condition in self._status.get("conditions") or ():
            if condition["type"] == "PodScheduled" and condition.get("reason") == "Unschedulable":
                reason = re.split(r" (?:no new claims to deallocate|preemption:)", condition.get("message", ""))[0]
                return printable(reason).rstrip(".,")
        return None

    def _last_event(self, about: str) -> tuple[str, bool]:
        with suppress(ApiError):
            events = self.namespace.cluster.every(self.namespace.path("events"), fieldSelector=about)
            if last := max(reversed(events), key=lambda event: event.get("lastTimestamp") or "", default=None):
                return printable(last.get("message")), last.get("type") == "Warning"
        return "its pod is waiting for the cluster", False

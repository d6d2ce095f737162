"""Following a namespace's pods with one watch, which is begun afresh whenever it breaks or has expired."""

import asyncio
import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any

from envclone.runtimes.containers.background import in_thread, started
from envclone.runtimes.kubernetes.cluster import LOST, ApiError, Json
from envclone.runtimes.kubernetes.namespace import Namespace
from envclone.runtimes.kubernetes.specs import MAIN

WATCH_SECONDS, SILENCE_SECONDS, PAUSE = 45, 60.0, 0.5
Hear = Callable[[Json | None], None]
"""Gets each state of a pod, and None once it has been deleted."""


class Watch:
    def __init__(self, namespace: Namespace) -> None:
        self._namespace, self._loop = namespace, asyncio.get_running_loop()
        self._listeners: dict[str, Hear] = {}
        self._there_since: dict[str, float] = {}

    def begin(self) -> None:
        started(self._follow)

    def listen(self, name: str, hear: Hear) -> None:
        """Before the pod is made."""
        self._listeners[name] = hear

    def note_made(self, name: str) -> None:
        """From now on, a list that lacks it means that it has gone."""
        if name in self._listeners:
            self._there_since[name] = time.monotonic()

    async def catch_up(self) -> None:
        """A watch can stall without a sign, so this asks which pods have ended. Raises ApiError."""
        asked = time.monotonic()
        pods = await in_thread(self._namespace.cluster.every, self._namespace.path("pods"))
        self._end_missing(pods, asked)
        for pod in filter(has_ended, pods):
            self._pass_on(pod, False)

    def _follow(self) -> None:
        version = None
        while not self._loop.is_closed():
            began = time.monotonic()
            try:
                version = version or self._list()
                for kind, thing in self._events(version):
                    if kind == "ERROR":
                        version = None
                        break
                    version = thing["metadata"]["resourceVersion"]
                    if kind != "BOOKMARK":
                        self._loop.call_soon_threadsafe(self._pass_on, thing, kind == "DELETED")
            except ApiError:
                version = None  # Where watches are refused, lists take their place.
            except (*LOST, ValueError, LookupError, TypeError):
                pass
            time.sleep(max(0, began + PAUSE - time.monotonic()))

    def _list(self) -> str:
        asked, listed = time.monotonic(), self._namespace.cluster.call("GET", self._namespace.path("pods"))
        self._loop.call_soon_threadsafe(self._replace, listed["items"] or [], asked)
        return str(listed["metadata"]["resourceVersion"])

    def _events(self, version: str) -> Iterator[tuple[str, Json]]:
        query = {"watch": 1, "resourceVersion": version, "allowWatchBookmarks": 1, "timeoutSeconds": WATCH_SECONDS}
        for line in lines_of(self._namespace.cluster.follow(self._namespace.path("pods"), query, SILENCE_SECONDS)):
            event = json.loads(line)
            yield event["type"], event["object"]

    def _replace(self, pods: list[Json], asked: float) -> None:
        self._end_missing(pods, asked)
        for pod in pods:
            self._pass_on(pod, False)

    def _end_missing(self, pods: list[Json], asked: float) -> None:
        names = {pod["metadata"]["name"] for pod in pods}
        for name in [name for name, since in self._there_since.items() if since < asked and name not in names]:
            self._end(name)

    def _pass_on(self, pod: Json, is_deleted: bool) -> None:
        if hear := self._listeners.get(name := pod["metadata"]["name"]):
            hear(pod)
            if is_deleted:
                self._end(name)

    def _end(self, name: str) -> None:
        self._there_since.pop(name, None)
        with suppress(KeyError):
            self._listeners.pop(name)(None)


def has_ended(pod: Json) -> bool:
    status = pod.get("status") or {}
    states = (each.get("state") or {} for each in status.get("containerStatuses") or () if each["name"] == MAIN)
    return status.get("phase") in ("Failed", "Succeeded") or any(state.get("terminated") for state in states)


def lines_of(response: Any) -> Iterator[bytes]:
    """Each with its end. Only the last may lack one."""
    unfinished = b""
    with closing(response):
        while block := response.read1(1 << 16):
            *lines, unfinished = (unfinished + block).split(b"\n")
            yield from (line + b"\n" for line in lines)
    if unfinished:
        yield unfinished

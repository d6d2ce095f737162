"""A trial's load, sent from beside the hub.

It tells what happens in lines of JSON: a pass's lateness as it begins, and as it ends
`[number, latency, timed out, reason, saved, reply]`.
"""

import asyncio
import json
import resource
import time
from base64 import b64encode
from collections import deque
from collections.abc import Coroutine
from typing import Any

from envclone.faults.item_clock import traceparent
from envclone.hub.workload.client import Client
from envclone.hub.workload.failures import OverloadError, StepError, StepTimeoutError, UnsendableError
from envclone.hub.workload.orders import LEASE_SECONDS, MOST_BACKLOG_BYTES, PAGE_BYTES, Drive, Phase, Script
from envclone.hub.workload.schedule import await_turn
from envclone.hub.workload.visits import Visit, perform

# Both ends of the way into the hub, the hub's way out, and one to spare for the services' own calls.
DESCRIPTORS_PER_PASS = 4


class Sender:
    _phase: Phase

    def __init__(self, script: Script, client: Client) -> None:
        self._script, self._client = script, client
        self._outside: dict[str, str] = {}
        self._start = Visit(self._outside.__getitem__, saved=script.saved, cookies=script.cookies)
        self._saves = {name for step in script.steps for name in step.save}
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        most = script.most_in_flight
        self._room = asyncio.Semaphore(min(most, files // DESCRIPTORS_PER_PASS) if files > 0 else most)
        self._items: deque[str] = deque()
        self._news = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._events = bytearray()
        self._origin, self._begun, self._is_stopping = 0.0, 0, False
        self._failure: Exception | None = None
        self._lease: asyncio.TimerHandle | None = None

    def drive(self, order: Drive) -> dict[str, Any]:
        if order.phase:
            self._phase, self._begun, self._is_stopping = order.phase, 0, False
            self._items.clear()
        self._items += order.items
        self._outside.update(order.outside or {})
        self._is_stopping |= order.stop
        self._news.set()
        if order.start and not self._failure:
            self._origin = time.monotonic()
            self._spawn(self._keep_schedule())
        self._renew_lease()
        return self._page()

    def close(self, failure: Exception) -> None:
        self._failure = self._failure or failure
        for task in self._tasks:
            task.cancel()
        if self._lease:
            self._lease.cancel()
        self._client.close()
        self._items.clear()

    def _renew_lease(self) -> None:
        if self._lease:
            self._lease.cancel()
        if self._tasks:
            silence = OverloadError(f"the clone heard nothing from this machine for {LEASE_SECONDS:.0f}s")
            self._lease = asyncio.get_running_loop().call_later(LEASE_SECONDS, self._lapse, silence)

    def _lapse(self, silence: Exception) -> None:
        if self._tasks:
            self.close(silence)

    def _page(self) -> dict[str, Any]:
        text = self._events[:PAGE_BYTES].decode()
        del self._events[:PAGE_BYTES]
        return {
            "now": time.monotonic(),
            "origin": self._origin,
            "begun": self._begun,
            "events": text,
            "more": bool(self._events),
            "busy": bool(self._tasks),
            "failure": self._failure and str(self._failure),
            "overload": isinstance(self._failure, OverloadError),
        }

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)

    def _reap(self, task: "asyncio.Task[None]") -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            # Only the name of what nobody foresaw, since its text may quote a request.
            is_foreseen = isinstance(error, OverloadError | UnsendableError)
            self.close(error if is_foreseen and isinstance(error, Exception) else UnsendableError(type(error).__name__))

    async def _keep_schedule(self) -> None:
        interval = 1 / self._script.rate
        for number in range(self._phase.passes):
            due = self._origin + number * interval
            await await_turn(number, due)
            while not self._items and not self._is_stopping:
                self._news.clear()
                await self._news.wait()
            if self._is_stopping:
                return
            await self._room.acquire()
            self._begun += 1
            self._spawn(self._pass(number, due, self._items.popleft()))

    async def _pass(self, number: int, due: float, item: str) -> None:
        script, phase = self._script, self._phase
        self._tell(round(max(0.0, time.monotonic() - due), 6))
        visit = self._start.with_item(json.loads(item))
        if script.names_items:
            visit.traceparent = traceparent(phase.name, phase.first + number, script.seed)
        visit.keeps_reply = phase.keeps_replies
        timed_out, reason = False, None
        try:
            await perform(self._client.send, script.steps, visit, script.limit)
        except StepError as error:
            timed_out, reason = isinstance(error, StepTimeoutError), error.parts
        finally:
            self._room.release()
        latency = round(max(0.0, time.monotonic() - due), 6)
        saved = {name: value for name, value in visit.saved.items() if name in self._saves}
        reply = visit.reply and (visit.reply.status, visit.reply.content_type, b64encode(visit.reply.body).decode())
        self._tell((number, latency, timed_out, reason, saved, reply))

    def _tell(self, event: object) -> None:
        self._events += json.dumps(event, separators=(",", ":")).encode() + b"\n"
        if len(self._events) > MOST_BACKLOG_BYTES:
            raise OverloadError(f"over {MOST_BACKLOG_BYTES >> 20} MiB of outcomes were waiting to leave the clone")

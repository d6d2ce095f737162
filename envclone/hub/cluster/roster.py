"""Which pod is which replica. A pod runs, and may call, a little before the cluster says what its address is."""

import asyncio
from collections.abc import Callable

from envclone.hub.network.directory import Caller, Directory
from envclone.hub.network.layout import Layout

MOST_WAITING = 4096


class Roster:
    def __init__(self, layout: Layout, directory: Directory) -> None:
        self._directory = directory
        self._replicas = {member.name: member.replicas for member in layout.members}
        self._pods: dict[tuple[str, int], str] = {}
        self._callers: dict[str, Caller] = {}
        self._waiting: dict[asyncio.Future[None], Callable[[], bool]] = {}

    def place(self, member: str, replica: int, address: str | None) -> str | None:
        """Returns the address that it had."""
        if before := self._pods.pop((member, replica), None):
            self._callers.pop(before, None)
        if address:
            # The end of the pod that had it may be heard of later, and must not take it from this one.
            self._pods = {key: other for key, other in self._pods.items() if other != address}
            self._pods[member, replica] = address
            self._callers[address] = self._directory.callers[next(iter(self._replicas[member][replica - 1].values()))]
        self.look_again()
        return before

    def caller_at(self, address: str) -> Caller | None:
        return self._callers.get(address)

    def address_of(self, member: str, replica: int) -> str | None:
        return self._pods.get((member, replica))

    def pod_meant(self, in_layout: str) -> str | None:
        caller = self._directory.callers.get(in_layout)
        return self.address_of(caller.member.name, caller.replica) if caller else None

    def until(self, holds: Callable[[], bool], seconds: float) -> "asyncio.Future[None] | None":
        """None if there is nothing to wait for. It is done when that holds, or the time is over."""
        if holds() or len(self._waiting) >= MOST_WAITING:
            return None
        loop = asyncio.get_running_loop()
        future: asyncio.Future[None] = loop.create_future()
        self._waiting[future] = holds
        loop.call_later(seconds, self._release, future)
        return future

    def look_again(self) -> None:
        for future in [future for future, holds in self._waiting.items() if holds()]:
            self._release(future)

    def _release(self, future: "asyncio.Future[None]") -> None:
        if self._waiting.pop(future, None):
            future.set_result(None)

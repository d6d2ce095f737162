"""The full disks of one replica. A process can have only one tracer, so all faults on it share one."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from envclone.runtimes.protocol import FaultError
from envclone.runtimes.tools.tool import ANSWER_SECONDS, Opener, Tool


@dataclass(eq=False)
class FullPaths:
    """One fault's part."""

    paths: Sequence[str]
    has_refused: bool = False
    failure: str | None = None


class FullDisk:
    def __init__(
        self,
        open_tool: Opener,
        whom: Callable[[], Awaitable[Mapping[str, object]]],
        is_alive: Callable[[], bool],
        if_forbidden: str,
        last_breath: float = 0.0,
    ) -> None:
        """`whom` gives the part of an order that names the processes.

        `last_breath` is for a tracer that dies with its replica: how late `is_alive` may tell of that.
        """
        self._open, self._whom, self._is_alive = open_tool, whom, is_alive
        self._if_forbidden, self._last_breath = if_forbidden, last_breath
        self._claims: list[FullPaths] = []
        self._tool: Tool | None = None
        self._listening: asyncio.Task[None] | None = None
        self._answered, self._turn = asyncio.Event(), asyncio.Lock()
        self._failing: asyncio.Task[None] | None = None
        self._starts = 0

    @property
    def is_full(self) -> bool:
        return bool(self._claims)

    async def add(self, claim: FullPaths) -> None:
        async with self._turn:
            self._claims.append(claim)
            await (self._revise() if self._tool else self._begin())

    async def remove(self, claim: FullPaths) -> None:
        async with self._turn:
            if claim in self._claims:
                await (self._revise(without=claim) if len(self._claims) > 1 else self._end())
                self._claims.remove(claim)
        if self._failing:
            await self._failing  # Or a fault that had stopped working could pass for a good one.

    async def follow_start(self) -> None:
        """The replica has new processes."""
        self._starts += 1
        async with self._turn:
            await self._end()
            if self._claims:
                await self._begin()

    async def _begin(self) -> None:
        tool = None
        try:
            if not self._is_alive() or not (whom := await self._whom()).get("pids", True):
                return
            tool = await self._open()
            tool.send(paths=self._paths(), **whom)
            if (await tool.answer())["mode"] == "traced":
                self._tool, self._listening = tool, asyncio.create_task(self._listen(tool))
                return
            tool.close()
            for claim in self._claims:
                claim.failure = self._if_forbidden
        except FaultError as error:
            if tool:
                tool.close()
            await self._fail(str(error), list(self._claims), self._starts)

    async def _revise(self, without: FullPaths | None = None) -> None:
        if self._tool:
            self._answered.clear()
            self._tool.send(paths=self._paths(without))
            await asyncio.wait_for(self._answered.wait(), ANSWER_SECONDS)

    async def _end(self) -> None:
        tool, self._tool = self._tool, None
        if tool and self._listening:
            tool.end_input()
            await asyncio.wait_for(self._listening, ANSWER_SECONDS)

    async def _listen(self, tool: Tool) -> None:
        reason, starts = "its helper program was ended", self._starts
        try:
            while report := await tool.receive():
                for claim in self._claims:
                    claim.has_refused |= report.get("refused") in claim.paths
                if "mode" in report:
                    self._answered.set()
        except FaultError as error:
            reason = str(error)
        tool.close()
        self._answered.set()
        if self._tool is tool:
            self._tool = None
            self._failing = asyncio.create_task(self._fail(reason, list(self._claims), starts))

    async def _fail(self, reason: str, claims: list[FullPaths], starts: int) -> None:
        """Unless the replica has ended, which takes a container's tracer with it."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._last_breath):
                while self._is_alive() and starts == self._starts:
                    await asyncio.sleep(0.01)
                return
        for claim in claims:
            claim.failure = claim.failure or reason

    def _paths(self, without: FullPaths | None = None) -> list[str]:
        return sorted({path for claim in self._claims if claim is not without for path in claim.paths})

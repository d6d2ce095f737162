"""One run of a container, from a start to an exit."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from envclone.runtimes.containers.background import shared
from envclone.runtimes.containers.life.handle import Exit
from envclone.runtimes.containers.life.readiness import Readiness
from envclone.runtimes.protocol import StartError

Goal = Callable[["Run"], Coroutine[Any, Any, None]]


class Run:
    def __init__(self, ending: asyncio.Task[Exit], readiness: Readiness) -> None:
        self.exit, self.readiness = ending, readiness
        self.restarts = 0
        """How many runs came before it, since the last `start`."""
        self.previous: Exit | None = None
        self.epilogue = ""
        self._pursuits: dict[Goal, asyncio.Task[None]] = {}
        self._successor: asyncio.Future[Run | None] = asyncio.get_running_loop().create_future()

    @property
    def story(self) -> str:
        """How it ended."""
        count = f" after {self.restarts} restart{'s' * (self.restarts > 1)}" if self.restarts else ""
        return f"{self.exit.result().story}{count}{self.epilogue}"

    def pursuit(self, goal: Goal) -> asyncio.Task[None]:
        """Each goal is pursued once, however many wait for it, and no longer than the run lasts."""
        if goal not in self._pursuits:
            task = self._pursuits[goal] = shared(goal(self))
            self.exit.add_done_callback(lambda _: task.cancel())
        return self._pursuits[goal]

    async def reaches(self, goal: Goal) -> bool:
        """False if it ends first. Raises StartError if it goes on, and will not."""
        if self.exit.done() and goal not in self._pursuits:
            return False
        task = self.pursuit(goal)
        await asyncio.wait([task])
        if task.cancelled() or (task.exception() and self.exit.done()):
            return False
        try:
            task.result()
        except StartError as error:
            history = f"; before its last restart it {self.previous.story}" if self.previous else ""
            raise StartError(f"{error}{history}") from None
        except ConnectionError:
            raise StartError("could not be watched, since the hub has gone") from None
        return True

    async def successor(self) -> "Run | None":
        """Wait until it has ended, and been restarted or not."""
        return await asyncio.shield(self._successor)

    def hand_over(self, successor: "Run | None") -> None:
        self._successor.set_result(successor)

"""Ending a trial when its clone has gone, as after a halt, or can write no more."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from envclone.clones.live import LiveClone
from envclone.ledger.room import NoRoomError, is_full

LOOK_EVERY = 0.1
Result = TypeVar("Result")


async def while_running(clone: LiveClone, work: Coroutine[Any, Any, Result]) -> Result:
    """Raises CloneError as soon as the clone has gone, in whatever phase the trial is.

    So it does once its disk is full: a sample, a probe's last line or a replay's miss may then go unwritten.
    """
    task = asyncio.ensure_future(work)
    try:
        while not task.done() and clone.is_alive:
            await asyncio.wait([task], timeout=LOOK_EVERY)
            if is_full(clone.home.path):
                raise NoRoomError(clone.home.path)
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
    if task.cancelled():
        clone.calls()  # Raises, and says what became of it.
    return task.result()

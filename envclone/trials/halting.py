"""Ending a trial when its clone has gone, as after a halt."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from envclone.clones.live import LiveClone

LOOK_EVERY = 0.1
Result = TypeVar("Result")


async def while_running(clone: LiveClone, work: Coroutine[Any, Any, Result]) -> Result:
    """Raises CloneError as soon as the clone has gone, in whatever phase the trial is."""
    task = asyncio.ensure_future(work)
    try:
        while not task.done() and clone.is_alive:
            await asyncio.wait([task], timeout=LOOK_EVERY)
    finally:
        task.cancel()
        await asyncio.wait([task])
    if task.cancelled():
        clone.calls()  # Raises, and says what became of it.
    return task.result()

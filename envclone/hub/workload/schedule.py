"""Open-loop load: passes start when they are due, however long the earlier ones take."""

import asyncio
import time

from envclone.hub.workload.failures import OverloadError

HOPELESSLY_LATE = 5.0
STARTS_PER_TURN = 20


async def await_turn(number: int, due: float) -> None:
    if (wait := due - time.monotonic()) < -HOPELESSLY_LATE:
        raise OverloadError(f"it fell {HOPELESSLY_LATE:.0f}s behind after {number} requests")
    if wait > 0 or number % STARTS_PER_TURN == 0:
        await asyncio.sleep(max(wait, 0))

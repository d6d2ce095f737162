import asyncio
from collections import deque
from collections.abc import Sequence

Address = tuple[str, int]


class Backends:
    """The replicas of one callee, taken in turn."""

    def __init__(self) -> None:
        self._addresses: deque[Address] = deque()
        self._announced = asyncio.Event()

    def replace(self, addresses: Sequence[Address]) -> None:
        self._addresses = deque((host, port) for host, port in addresses)
        self._announced.set()

    async def next_address(self) -> Address:
        """Wait for the callee's first readiness only. Waiting after that would hide its death."""
        await self._announced.wait()
        if not self._addresses:
            raise ConnectionRefusedError("the callee has no running replica")
        self._addresses.rotate(-1)
        return self._addresses[-1]

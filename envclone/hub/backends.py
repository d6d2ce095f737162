import asyncio
from collections import deque
from collections.abc import Container, Mapping, Sequence

Address = tuple[str, int]
Addresses = Mapping[int, Address] | Sequence[Address]
"""By the numbers of their replicas. Those in a sequence are numbered from 1."""


def numbered(addresses: Addresses) -> dict[int, Address]:
    pairs = sorted(addresses.items()) if isinstance(addresses, Mapping) else enumerate(addresses, 1)
    return {number: (host, port) for number, (host, port) in pairs}


class Backends:
    """The replicas of one callee, taken in turn."""

    def __init__(self) -> None:
        self._addresses: dict[int, Address] = {}
        self._turns: deque[int] = deque()
        self._announced = asyncio.Event()

    def replace(self, addresses: Addresses) -> None:
        self._addresses = numbered(addresses)
        self._turns = deque(self._addresses)
        self._announced.set()

    def choose(self, preferred: int | None = None) -> int | None:
        """That replica if it serves, and otherwise the one whose turn it is, if any."""
        if preferred in self._addresses:
            return preferred
        self._turns.rotate(-1)
        return self._turns[-1] if self._turns else None

    def after(self, replica: int | None, avoided: Container[int | None]) -> int | None:
        """The next replica that is not avoided, or else that one. It takes nobody's turn."""
        in_order = sorted(self._addresses, key=lambda number: number <= (replica or 0))
        return next((number for number in in_order if number not in avoided), replica)

    def address_of(self, replica: int | None) -> Address:
        if replica is None or replica not in self._addresses:
            raise ConnectionRefusedError("the callee has no such running replica")
        return self._addresses[replica]

    async def announced(self) -> None:
        """Wait for the callee's first readiness only. Waiting after that would hide its death."""
        await self._announced.wait()

    async def next_address(self) -> Address:
        await self.announced()
        return self.address_of(self.choose())


class Destination:
    """The replica that one connection is for. It takes its turn when it is dialled, unless a fault must know sooner."""

    def __init__(self, backends: Backends) -> None:
        self.replica: int | None = None
        self._backends = backends
        self._is_dialled = False

    def settle(self) -> None:
        if not self._is_dialled:
            self.replica = self._backends.choose(self.replica)

    async def next_address(self) -> Address:
        await self._backends.announced()
        self.settle()
        self._is_dialled = True
        return self._backends.address_of(self.replica)

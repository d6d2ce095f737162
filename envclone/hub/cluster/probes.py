"""Which ports of which pods take connections. Without raw sockets, only a connection can tell."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence

CONNECT_SECONDS = 1.0


async def connects(address: str, port: int, seconds: float = CONNECT_SECONDS) -> bool:
    try:
        opening = asyncio.get_running_loop().create_connection(asyncio.Protocol, address, port)
        transport, _ = await asyncio.wait_for(opening, seconds)
    except (OSError, asyncio.TimeoutError):
        return False
    transport.close()
    return True


class OpenPorts:
    """One that was found open is not asked again, so a program sees one empty connection."""

    def __init__(self, on_open: Callable[[str], None]) -> None:
        self._known: defaultdict[str, set[int]] = defaultdict(set)
        self._on_open = on_open

    def has(self, address: str, port: int) -> bool:
        return port in self._known.get(address, ())

    def forget(self, address: str) -> None:
        self._known.pop(address, None)

    async def among(self, address: str, ports: Sequence[int]) -> list[int]:
        known = self._known[address]
        unsure = [port for port in ports if port not in known]
        answers = await asyncio.gather(*(connects(address, port) for port in unsure))
        if opened := [port for port, is_open in zip(unsure, answers, strict=True) if is_open]:
            known.update(opened)
            self._on_open(address)
        return [port for port in ports if port in known]

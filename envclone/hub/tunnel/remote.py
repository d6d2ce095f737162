"""The keeper's handle on a hub that runs in a container."""

import socket
from collections.abc import Sequence

from envclone.faults.rule import Rule
from envclone.hub.backends import Address
from envclone.hub.route import Route


class RemoteHub:
    async def listen(self, route: Route, sock: socket.socket) -> None:
        raise NotImplementedError

    def set_serving(self, member: str, replicas: Sequence[int]) -> None:
        raise NotImplementedError

    def set_backends(self, callee: str, addresses: Sequence[Address]) -> None:
        raise NotImplementedError

    async def add_rule(self, id: str, rule: Rule) -> None:
        raise NotImplementedError

    async def remove_rule(self, id: str) -> int:
        raise NotImplementedError

    async def fired(self, id: str) -> int:
        raise NotImplementedError

    async def calls(self) -> dict[tuple[str, str], int]:
        raise NotImplementedError

    async def refused(self) -> list[tuple[str, str, int | None]]:
        raise NotImplementedError

    async def open_ports(self, address: str, ports: Sequence[int]) -> list[int]:
        raise NotImplementedError

    async def ask(self, address: str, port: int, path: str) -> str | None:
        raise NotImplementedError

    async def ended(self) -> str:
        raise NotImplementedError

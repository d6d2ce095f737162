"""One replica of a service, as a container."""

from collections.abc import Mapping

from envclone.runtimes.protocol import Address


class ContainerInstance:
    name: str
    restarts: int
    doubts: list[str]

    @property
    def is_alive(self) -> bool:
        raise NotImplementedError

    async def start(self) -> None: ...

    async def ready(self) -> Mapping[str, Address]:
        raise NotImplementedError

    async def healthy(self) -> None: ...

    async def ended(self) -> str | None: ...

    async def stop(self, signal_name: str) -> None: ...

    async def freeze(self) -> None: ...

    async def thaw(self) -> None: ...

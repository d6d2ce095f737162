"""All that one clone has on the engine."""

from collections.abc import Callable, Mapping

from envclone.graph.plan import Plan
from envclone.hub.tunnel.remote import RemoteHub
from envclone.ledger.home import CloneFolder
from envclone.model.container import Container
from envclone.runtimes.docker.engine import Engine
from envclone.runtimes.docker.images import Image
from envclone.runtimes.docker.instance import ContainerInstance
from envclone.runtimes.docker.owner import Owner


class Site:
    def __init__(
        self, engine: Engine, owner: Owner, plan: Plan, folder: CloneFolder, containers: Mapping[str, Container]
    ) -> None:
        """`containers` are by service, with their final commands and environments."""

    async def open(self, hub_image: str) -> RemoteHub:
        """Make the networks and start the hub. Raises CloneError."""
        raise NotImplementedError

    async def instance(self, service: str, number: int, image: Image, tell: Callable[[str], None]) -> ContainerInstance:
        """Create one container, without starting it. May be called while `open` runs. Raises StartError."""
        raise NotImplementedError

"""All that one clone has where its containers run."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from envclone.graph.plan import Plan
from envclone.hub.tunnel.remote import RemoteHub
from envclone.model.container import Container
from envclone.runtimes.containers.image import Image
from envclone.runtimes.containers.instance import ContainerInstance
from envclone.runtimes.containers.topology import Topology

Supplier = Callable[[str, Mapping[str, Container], object], Awaitable[Mapping[str, Image]]]
"""Has `supply` of the named runtime called with the containers and a destination.

That is the caller's work, since the keeper never holds its logins.
"""


class Site(ABC):
    def _take(self, plan: Plan, containers: Mapping[str, Container]) -> None:
        """`containers` are by service, with their final commands and environments."""
        services = {service.name: service for service in plan.services}
        running = {n: c for n, c in containers.items() if not services[n].on_host and services[n].replicas}
        self._plan, self._services, self._containers = plan, services, running
        self._topology = Topology(plan, containers)

    def settings_of(self, service: str) -> Container:
        return self._containers[service]

    def member_of(self, service: str) -> str | None:
        """The member of the layout at whose address it listens. None if it is on none of the clone's networks."""
        return self._topology.member_of(service)

    def revise(self, service: str, final: Container) -> bool:
        """Take the command and environment again, with new outputs or secrets. Returns whether they differ."""
        before, self._containers[service] = self._containers.get(service), final
        return before is None or (before.command, before.environment) != (final.command, final.environment)

    @abstractmethod
    def present_images(self, wanted: Mapping[str, Container]) -> Mapping[str, Image]:
        """Those that need no supply."""

    @abstractmethod
    async def supplied(self, missing: Mapping[str, Container], supply: Supplier) -> Mapping[str, Image]: ...

    @abstractmethod
    async def open(self, hub_image: Image) -> RemoteHub:
        """Start the hub. Raises CloneError, as do `instance` and `start` from then on."""

    @abstractmethod
    async def instance(self, service: str, number: int, image: Image, tell: Callable[[str], None]) -> ContainerInstance:
        """One replica, not yet started. May be called before `open` has returned. Raises StartError."""

    @abstractmethod
    def context_of(self, instance: ContainerInstance) -> dict[str, str]:
        """How another process finds it, to run a command in it."""

    @abstractmethod
    async def renew(self, plan: Plan, containers: Mapping[str, Container], kept: set[str]) -> None:
        """Remove all containers but the hub and those of `kept`, with their volumes. The plan has the same layout."""

    @abstractmethod
    async def capture(self, state: Path, image: Image) -> None:
        """Write the volumes into a state folder. The image is the hub's. Raises CloneError."""

    @abstractmethod
    def check_state(self, state: Path) -> None:
        """Blocks. Raises InputError if a renewal could not start from it."""

    @abstractmethod
    def unsaved(self, service: str) -> list[str]:
        """What it mounts that the state which the clone started from lacks."""

    @abstractmethod
    def own_files(self, instances: list[ContainerInstance], image: Image) -> str | None:
        """Blocks. What they have outside their volumes, to continue a sentence that starts with their name."""

    async def is_sealed(self) -> bool:
        """Whether the place holds its containers in. Ask once the hub is open."""
        return True

    async def catch_up(self) -> None:  # noqa: B027
        """For a place whose news can be lost: return once every end so far is known. Raises CloneError."""

    async def last_until(self, expires: float) -> None:  # noqa: B027
        """For a place that removes the clone by itself."""

"""All that the rest of envclone knows of one runtime of containers.

Many commands load a runtime's description, so it imports its client only inside its methods.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from envclone.ledger.home import CloneFolder, Home
from envclone.model.errors import CloneError
from envclone.model.runtimes import CONTAINER_RUNTIMES

if TYPE_CHECKING:
    from envclone.graph.plan import Plan
    from envclone.model.container import Container
    from envclone.runtimes.containers.image import Image
    from envclone.runtimes.containers.site import Site

Progress = Callable[[str, str, bool], None]


@dataclass(frozen=True)
class Commission:
    """What a keeper gives a runtime, to get a Site."""

    locator: str
    home: Home
    clone_id: str
    name: str
    owner: str
    plan: "Plan"
    containers: "Mapping[str, Container]"
    """By service, with their final commands and environments."""
    secrets: Sequence[str]
    """The keeper keeps it up to date."""
    enter: Callable[[], None]
    """Puts the place in the ledger. Call it before anything is made there."""


class ContainerRuntime(ABC):
    """A locator is text that finds an engine or a cluster again. The ledger keeps it, so it never holds a secret."""

    title: ClassVar[str]
    is_far_away: ClassVar[bool] = False
    """Whether the way there would distort latencies, so that a trial's load is sent from inside the clone."""

    # In the caller, which has the user's logins.

    @abstractmethod
    def locate(self, plan: "Plan", environment: Mapping[str, str]) -> str:
        """The locator of the place for a new clone. Raises CloneError."""

    @abstractmethod
    def keeper_variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        """What a keeper needs of its caller's variables, to get there. Raises CloneError."""

    def load_for_caller(self) -> None:  # noqa: B027
        """Import what `supply` is sure to need, while the keeper is still loading."""

    @abstractmethod
    def supply(self, containers: "Mapping[str, Container]", destination: Any, progress: Progress) -> "dict[str, Image]":
        """Pull and build, for a `destination` that the Site has named. Raises InputError and CloneError."""

    @abstractmethod
    def execute(
        self,
        place: Mapping[str, str],
        arguments: Sequence[str],
        variables: Mapping[str, str],
        files: Mapping[str, Path],
    ) -> int:
        """Run a command on this process's terminal, in the container for which `Site.context_of` gave `place`."""

    @abstractmethod
    def examine(self, settings: Any, hub_image: str) -> str:
        """A line for `doctor`, given the Settings of the project or None. Raises EnvcloneError and OSError."""

    def collect(self, home: Home) -> dict[str, str]:
        """For `gc`: drop old caches, and give the locator of each clone of `home` that has anything there."""
        return {}

    # In the warden and the keeper.

    @abstractmethod
    def load_for_warden(self) -> None:
        """Import all that `remove` needs. By the clone's end, envclone may have been upgraded or deleted."""

    def load_for_keeper(self) -> None:  # noqa: B027
        """Import what `site` needs, while the caller is still reading the project."""

    @abstractmethod
    def site(self, commission: Commission) -> "Site": ...

    # In any process.

    @abstractmethod
    def remove(self, locator: str, folder: CloneFolder, *, unsettled: bool, is_overdue: bool) -> None:
        """All that the clone has there, at any point of its life, and more than once. Raises CloneError.

        With `unsettled`, things may still be appearing that a killed keeper had asked for.
        """


def container_runtime(name: str) -> ContainerRuntime:
    if name not in CONTAINER_RUNTIMES:  # A later release shares the ledger.
        raise CloneError(f"this envclone does not know the {name} runtime; upgrade envclone")
    runtime: ContainerRuntime = import_module(f"envclone.runtimes.{name}.runtime").RUNTIME
    return runtime

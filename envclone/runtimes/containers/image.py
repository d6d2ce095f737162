"""An image that containers can be made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from envclone.model.container import Container


@dataclass(frozen=True)
class Image:
    id: str
    """The engine's. One that only a cluster will ever see has its name here, and an empty `config`."""
    config: Mapping[str, Any]
    name: str = ""
    """What a cluster is asked for."""


def whole_command(container: Container, image: Image) -> list[str]:
    """As the engine puts it together: an entry point of one's own also drops the image's command."""
    if container.entrypoint is not None:
        return [*filter(None, container.entrypoint), *(container.command or ())]
    return [*(image.config.get("Entrypoint") or ()), *(container.command or image.config.get("Cmd") or ())]

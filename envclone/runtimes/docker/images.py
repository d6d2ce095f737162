"""The images that the engine already has."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from docker.errors import APIError

from envclone.model.container import Container
from envclone.model.errors import CloneError
from envclone.runtimes.containers.image import Image
from envclone.runtimes.containers.references import familiar, is_for
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain

CONTENT_WITH_LOCAL = (None, "missing", "if_not_present", "never", "build")
"""The pull policies that any image of the right name satisfies."""


def present_images(engine: Engine, containers: Mapping[str, Container]) -> dict[str, Image]:
    """The images of those services that need no pull and no build."""
    built = builders(containers)
    wanted = {
        service: (container.image, container.platform)
        for service, container in containers.items()
        if container.image
        and container.build is None
        and container.pull_policy in CONTENT_WITH_LOCAL
        and familiar(container.image) not in built
    }
    found = {request: find_image(engine, *request) for request in set(wanted.values())}
    return {service: image for service, request in wanted.items() if (image := found[request])}


def builders(containers: Mapping[str, Container]) -> dict[str, str]:
    """The names that Compose would give to what it builds, each with the first service that builds it."""
    names: dict[str, str] = {}
    for service, container in containers.items():
        if container.build:
            for name in filter(None, (container.image, *container.build.tags)):
                names.setdefault(familiar(name), service)
    return names


def inspect_image(engine: Engine, name: str) -> Any:
    return engine.api.call("GET", f"/images/{quote(name, safe='/:@')}/json").json()


def find_image(engine: Engine, name: str, platform: str | None = None) -> Image | None:
    try:
        inspected = inspect_image(engine, name)
    except ENGINE_ERRORS as error:
        # A name that is not valid is reported by the pull, with its place in the file.
        if isinstance(error, APIError) and (error.is_client_error() or "reference" in explain(error)):
            return None
        raise CloneError(f"cannot look up the image {name}: {explain(error)}") from None
    return Image(inspected["Id"], inspected.get("Config") or {}) if is_for(platform, inspected) else None

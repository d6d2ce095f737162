"""The images that the engine already has."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from docker.errors import APIError
from docker.utils import version_gte

from envclone.model.container import Container
from envclone.model.errors import CloneError
from envclone.runtimes.containers.image import Image
from envclone.runtimes.containers.references import familiar, is_for, split_platform
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain

CONTENT_WITH_LOCAL = (None, "missing", "if_not_present", "never", "build")
"""The pull policies that any image of the right name satisfies."""
PLATFORM_API = "1.49"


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


def inspect_image(engine: Engine, name: str, **options: Any) -> Any:
    return engine.api.call("GET", f"/images/{quote(name, safe='/:@')}/json", **options).json()


def find_image(engine: Engine, name: str, platform: str | None = None) -> Image | None:
    try:
        inspected = inspect_image(engine, name)
        if platform and not is_for(platform, inspected) and version_gte(engine.newest_api, PLATFORM_API):
            inspected = _for_platform(engine, inspected["Id"], platform)
    except ENGINE_ERRORS as error:
        # A name that is not valid is reported by the pull, with its place in the file.
        if isinstance(error, APIError) and (error.is_client_error() or "reference" in explain(error)):
            return None
        raise CloneError(f"cannot look up the image {name}: {explain(error)}") from None
    return Image(inspected["Id"], inspected.get("Config") or {}) if is_for(platform, inspected) else None


def _for_platform(engine: Engine, image_id: str, platform: str) -> Any:
    """In containerd's store one id holds several platforms, and the engine describes its own unless it is asked."""
    architecture, variant = split_platform(platform)
    query = {"platform": json.dumps({"os": "linux", "architecture": architecture, "variant": variant})}
    version = PLATFORM_API if version_gte(PLATFORM_API, engine.api.api_version) else engine.api.api_version
    # The id in this answer is a manifest's, from which no container can be made.
    return inspect_image(engine, image_id, version=version, params=query) | {"Id": image_id}

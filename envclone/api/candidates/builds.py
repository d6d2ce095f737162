"""The images that are built for candidates alone, which would otherwise stay in the cache by the thousand."""

import os
from contextlib import closing, suppress

LABEL = "envclone.candidates"


def remove_builds(series: str, *, but_newest: int = 0) -> None:
    """Those that a container needs stay, and age out of the cache like any build."""
    from envclone.model.errors import EnvcloneError
    from envclone.runtimes.docker.endpoint import find_endpoint
    from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine

    with suppress(EnvcloneError, *ENGINE_ERRORS), closing(Engine(find_endpoint(os.environ)).api) as api:
        images = api.images(filters={"label": f"{LABEL}={series}"})
        for image in sorted(images, key=lambda image: -image["Created"])[but_newest:]:
            if not api.containers(all=True, quiet=True, filters={"ancestor": image["Id"]}):
                for name in image["RepoTags"] or [image["Id"]]:
                    with suppress(*ENGINE_ERRORS):
                        api.remove_image(name)

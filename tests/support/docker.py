"""The engine and the images that tests of containers need."""

import os
from dataclasses import astuple, dataclass

import pytest


@dataclass(frozen=True)
class Images:
    """What scripts/make-images.sh makes: the official images, or stand-ins where there is no registry."""

    busybox: str = "envclone-test/busybox"
    python: str = "envclone-test/python"
    redis: str = "envclone-test/redis"
    postgres: str = "envclone-test/postgres"
    nginx: str = "envclone-test/nginx"


def do_without(reason):
    """Skip the test, or fail it under CI=true."""
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    stop(reason)


def connect():
    """A client of the engine that the `docker` command would use."""
    import docker

    try:
        if os.environ.get("DOCKER_HOST"):
            settings = docker.utils.kwargs_from_env()
        else:
            context = docker.ContextAPI.get_context(os.environ.get("DOCKER_CONTEXT"))
            settings = {"base_url": context.Host, "tls": context.TLSConfig} if context else {}
        return docker.APIClient(**settings, max_pool_size=32)
    except docker.errors.DockerException as error:
        do_without(f"there is no Docker engine: {error}")


def require_images(api):
    images = Images()
    if missing := [name for name in astuple(images) if not api.images(name, quiet=True)]:
        do_without(f"scripts/make-images.sh has not made {', '.join(missing)}")
    return images

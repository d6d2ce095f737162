"""The names of images, and of the platforms that they are for."""

from collections.abc import Mapping
from typing import Any

_ARCHITECTURES = {"x86_64": "amd64", "x86-64": "amd64", "aarch64": "arm64", "armhf": "arm", "i386": "386"}


def split_reference(name: str) -> tuple[str, str]:
    """The repository, and the digest or tag."""
    name, _, digest = name.partition("@")
    repository, colon, tag = name.rpartition(":")
    if not colon or "/" in tag:
        repository, tag = name, "latest"
    return repository, digest or tag


def familiar(name: str) -> str:
    """One spelling for all the names of one image."""
    repository, version = split_reference(name)
    repository = repository.removeprefix("index.docker.io/").removeprefix("docker.io/").removeprefix("library/")
    return f"{repository}{'@' if ':' in version else ':'}{version}"


def split_platform(platform: str) -> tuple[str, str]:
    """The architecture and the variant. Either may be empty."""
    parts = platform.lower().removeprefix("linux").strip("/").split("/")
    return _ARCHITECTURES.get(parts[0], parts[0]), "".join(parts[1:])


def is_for(platform: str | None, inspected: Mapping[str, Any]) -> bool:
    if not platform:
        return True
    architecture, variant = split_platform(platform)
    if architecture and architecture != inspected.get("Architecture"):
        return False
    return not variant or inspected.get("Variant") in (None, "", variant)

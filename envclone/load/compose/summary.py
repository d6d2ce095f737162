"""A service as `envclone config --json` gives it."""

from typing import Any

from envclone.model.container import Container


def summary(container: Container) -> dict[str, Any]:
    return {
        "image": container.image,
        "built": container.build is not None,
        "command": None if container.command is None else list(container.command),
        "entrypoint": None if container.entrypoint is None else list(container.entrypoint),
        "environment": dict(sorted(container.environment.items())),
        "ports": sorted({f"{port.number}/{port.protocol}" for port in container.ports}),
        "depends_on": sorted(container.depends_on),
    }

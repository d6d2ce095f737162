"""Making the clone's volumes, filling them, and mounting all or part of one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from docker.errors import NotFound
from docker.utils import version_gte

from envclone.runtimes.containers.files.archive import TOP
from envclone.runtimes.containers.image import Image
from envclone.runtimes.containers.owner import Owner
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine
from envclone.runtimes.docker.spec import labels_of
from envclone.runtimes.protocol import StartError

SUBPATH_API = "1.45"
WHOLE = PurePosixPath()

EngineMount = dict[str, Any]


def bind(source: Path | str, target: str, read_only: bool) -> EngineMount:
    """Unlike the engine's `Binds`, this never creates its source."""
    return {"Type": "bind", "Source": str(source), "Target": target, "ReadOnly": read_only}


@dataclass(frozen=True)
class Volumes:
    engine: Engine
    owner: Owner
    renewal: int = 0

    def name(self, part: str) -> str:
        """No name is used again after a renewal, so that nothing that lingers can be taken for new."""
        return self.owner.name(f"{self.renewal}-{part}" if self.renewal else part)

    def mount(self, name: str | None, target: str, read_only: bool = False, **options: Any) -> EngineMount:
        """The engine makes the volume, with these labels, along with the first container that mounts it."""
        return {
            "Type": "volume",
            "Source": name or "",
            "Target": target,
            "ReadOnly": read_only,
            "VolumeOptions": {"Labels": self.owner.labels, **options},
        }

    def mount_part(self, name: str, part: PurePath, target: str, read_only: bool) -> EngineMount:
        """Of a volume that exists. It hides what the image has at the target, as a bind does."""
        if not part.parts:
            return self.mount(name, target, read_only, NoCopy=True)
        if version_gte(self.engine.api.api_version, SUBPATH_API):
            return self.mount(name, target, read_only, NoCopy=True, Subpath=str(part))
        try:
            return bind(f"{self.engine.api.inspect_volume(name)['Mountpoint']}/{part}", target, read_only)
        except NotFound:
            raise StartError(f"mounts the subpath {str(part)!r} of a volume, which needs Docker 26 or later") from None

    def fill(self, name: str, archive: Iterable[bytes], image: Image) -> None:
        """Through a container of its own, since a service's may mount it read-only, or have other mounts inside it."""
        with self.porter([self.mount_part(name, WHOLE, f"/{TOP}", False)], image) as porter:
            self.engine.api.put_archive(porter, "/", archive)

    def fill_from_host(self, name: str, source: Path, image: Image) -> None:
        """The engine reads what the user may not, such as the files that a database left there."""
        with self.porter([bind(source, f"/{TOP}", True)], image) as porter:
            self.fill(name, self.engine.api.get_archive(porter, f"/{TOP}")[0], image)

    @contextmanager
    def porter(self, mounts: list[EngineMount], image: Image) -> Iterator[str]:
        """A container that never runs."""
        # Or the engine would fill a volume for each of the image's.
        unused = [self.mount(None, target, NoCopy=True) for target in image.config.get("Volumes") or {}]
        config = {
            "Image": image.id,
            "Entrypoint": ["never-run"],
            "Labels": labels_of(self.owner, image, {}),
            "HostConfig": {"NetworkMode": "none", "Mounts": [*mounts, *unused]},
        }
        name = self.owner.name(f"copying-{os.urandom(4).hex()}")
        self.engine.api.create_container_from_config(config, name)  # type: ignore[no-untyped-call]
        try:
            yield name
        finally:
            with suppress(*ENGINE_ERRORS):  # It goes with the clone, then.
                self.engine.api.remove_container(name, v=True, force=True)

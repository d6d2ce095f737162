"""Copying a clone's volumes into a state folder. The engine reads them, so owners, modes and links are kept."""

import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from envclone.graph.plan import Plan
from envclone.model.errors import CloneError, Problem
from envclone.runtimes.docker.engine import ENGINE_ERRORS, explain
from envclone.runtimes.docker.images import Image
from envclone.runtimes.docker.storage import saved, sources
from envclone.runtimes.docker.storage.copies import LONE_FILE, Stored
from envclone.runtimes.docker.storage.volumes import TOP, EngineMount, Volumes, bind

END = bytes(2 * tarfile.BLOCKSIZE)


def uncopyable(plan: Plan) -> Iterator[Problem]:
    """What its containers may write that is not the clone's own, and so can be neither copied nor put back."""
    for service in plan.services:
        if service.on_host or not service.replicas or not (container := service.container):
            continue
        shared = [
            (f"the volumes of {source}", container.at("volumes_from"))
            for source, read_only in container.volumes_from
            if source.startswith("container:") and not read_only
        ]
        for mount in (mount for mount in container.mounts if not mount.read_only):
            is_live = mount.kind == "bind" and plan.live and not service.enver
            if mount.external:
                shared.append((f"the external volume {mount.source!r}", mount.location or container.location))
            elif is_live and not sources.is_of_the_system(mount, plan.project):
                shared.append((f"{mount.source} in place (--live)", mount.location or container.location))
        for what, location in shared:
            message = f"{service.name} writes to {what}, which is not the clone's own and cannot be copied or reset"
            yield Problem("not-copyable", message, location)


def save(volumes: Volumes, pieces: Mapping[str, Stored], image: Image, state: Path) -> None:
    """Blocks. Raises CloneError."""
    what, written = "the volumes", {}
    mounts = [_mount(volumes, held, f"/{number}/{TOP}") for number, held in enumerate(pieces.values())]
    try:
        (state / saved.FOLDER).mkdir(mode=0o700, parents=True)
        if pieces:
            with volumes.porter(mounts, image) as porter:
                for number, (what, held) in enumerate(pieces.items()):
                    file = saved.archive_file(state, what)
                    size = _write(file, volumes.engine.api.get_archive(porter, f"/{number}/{TOP}")[0])
                    written[what] = saved.SavedVolume(file, size, held.given)
        saved.write_index(state, written)
    except ENGINE_ERRORS as error:
        raise CloneError(f"cannot save {what}: {explain(error)}") from None


def _mount(volumes: Volumes, place: Stored, target: str) -> EngineMount:
    if place.volume is None:
        return bind(str(place.path), f"{target}/{LONE_FILE}", True)
    return volumes.mount(place.volume, target, True, NoCopy=True)


def _write(path: Path, chunks: Iterator[bytes]) -> int:
    tail = b""
    path.touch(mode=0o600)
    with path.open("wb") as file:
        for chunk in chunks:
            file.write(chunk)
            tail = (tail + chunk[-len(END) :])[-len(END) :]
        # An engine that fails half way has already answered with success.
        if tail != END or file.tell() % tarfile.BLOCKSIZE:
            raise OSError(0, "the engine's archive of it was cut short")
        return file.tell()

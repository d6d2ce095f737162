"""Copying a clone's volumes into a state folder. The engine reads them, so owners, modes and links are kept."""

import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from envclone.model.errors import CloneError
from envclone.runtimes.containers.files import saved
from envclone.runtimes.containers.files.archive import LONE_FILE, TOP
from envclone.runtimes.containers.image import Image
from envclone.runtimes.docker.engine import ENGINE_ERRORS, explain
from envclone.runtimes.docker.storage.copies import Stored
from envclone.runtimes.docker.storage.volumes import EngineMount, Volumes, bind

END = bytes(2 * tarfile.BLOCKSIZE)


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

"""The volumes of a state folder: a tar file for each, and an index. Nothing in them names the clone they came from."""

import hashlib
import json
import os
import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from envclone.model.errors import InputError, Problem
from envclone.runtimes.containers.files.archive import CHUNK, UnreadableError

FOLDER, INDEX, FORMAT = "volumes", "index.json", 1


def named_key(volume: str) -> str:
    return f"the volume {volume}"


def anonymous_key(service: str, replica: int, target: str) -> str:
    return f"the volume of {service}/{replica} at {posixpath.normpath(target)}"


def copy_key(source: Path, project: Path) -> str:
    """From the project, so that it also fits a copy of the project."""
    top = Path(os.path.realpath(project))
    return f"the copy of {source.relative_to(top) if source.is_relative_to(top) else source}"


def archive_file(state: Path, key: str) -> Path:
    return state / FOLDER / f"{hashlib.sha256(os.fsencode(key)).hexdigest()[:16]}.tar"


@dataclass(frozen=True)
class SavedVolume:
    file: Path
    size: int
    given: Mapping[str, str]
    """For the copy of a bind mount: the digests of the user's source files, as the clone got them."""

    def chunks(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        left = (self.size if end is None else end) - start
        try:
            with self.file.open("rb", buffering=0) as file:
                file.seek(start)
                while left and (chunk := file.read(min(left, CHUNK))):
                    left -= len(chunk)
                    yield chunk
        except OSError as error:
            raise UnreadableError(str(self.file), error) from None
        if left:
            raise UnreadableError(str(self.file), OSError(0, "it is cut short"))


def write_index(state: Path, volumes: Mapping[str, SavedVolume]) -> None:
    entries = {key: {"size": volume.size, "given": volume.given} for key, volume in volumes.items()}
    (state / FOLDER / INDEX).write_text(json.dumps({"format": FORMAT, "volumes": entries}))


def read_index(state: Path) -> dict[str, SavedVolume]:
    """Raises InputError. The engine would take an archive that is cut short between two files for a whole one."""
    if not (state / FOLDER).is_dir():
        raise _bad("the state to start from has no volumes, so it is not that of a clone in containers")
    try:
        index = json.loads((state / FOLDER / INDEX).read_bytes())
        if index["format"] != FORMAT:
            raise _bad(f"the volumes in {state} were saved by another version of envclone; take a new snapshot")
        volumes = {
            key: SavedVolume(archive_file(state, key), int(entry["size"]), dict(entry["given"]))
            for key, entry in index["volumes"].items()
        }
        damaged = [key for key, it in volumes.items() if not it.file.is_file() or it.file.stat().st_size != it.size]
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        damaged = ["the index of the volumes"]
    if damaged:
        raise _bad(f"{damaged[0]} is damaged or missing in {state}; take a new snapshot")
    return volumes


def _bad(message: str) -> InputError:
    return InputError(Problem("bad-state", message))

"""A snapshot's manifest. Every later release must read it, so a key may be added, but none may change its meaning."""

import hashlib
import json
import os
import stat
from dataclasses import asdict, dataclass, fields
from importlib import metadata
from pathlib import Path

FORMAT_VERSION = 1
"""Raise it when an earlier release would misread any part of a snapshot, its state folder included."""
MANIFEST = "manifest.json"
YEAR_9000 = 2.2e11


@dataclass(frozen=True)
class Snapshot:
    project: str
    name: str
    owner: str
    clone: str
    """The name of the clone that it was taken from."""
    runtime: str
    services: tuple[str, ...]
    created: float
    size: int
    """Of its files, in bytes."""
    listing: str
    """A digest of what its state folder holds, as `survey` gives it."""


class LaterFormatError(Exception):
    pass


def write_manifest(place: Path, snapshot: Snapshot) -> None:
    writer = {"format": FORMAT_VERSION, "envclone": metadata.version("envclone")}
    (place / MANIFEST).write_text(json.dumps({**writer, **asdict(snapshot)}))


def read_manifest(place: Path) -> Snapshot:
    """Raises LaterFormatError, and ValueError if it is damaged."""
    try:
        values = json.loads((place / MANIFEST).read_bytes())
        version = values["format"]
        if type(version) is int and version > FORMAT_VERSION:
            writer = values.get("envclone")
            needed = f" to {writer} or later" if isinstance(writer, str) and writer.isprintable() else ""
            reads = f"this envclone reads up to {FORMAT_VERSION}"
            raise LaterFormatError(f"has format {version}, and {reads}; upgrade envclone{needed}")
        known = {field.name: values[field.name] for field in fields(Snapshot)}
        texts = [known[key] for key in ("project", "name", "owner", "clone", "runtime", "listing")]
        is_sound = (
            version == FORMAT_VERSION
            and all(isinstance(text, str) for text in texts + known["services"])
            and 0 <= known["created"] < YEAR_9000
            and 0 <= known["size"] < 2**63
        )
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        is_sound = False
    if not is_sound:
        raise ValueError("its manifest cannot be read")
    known["services"] = tuple(known["services"])
    return Snapshot(**known)


def survey(state: Path) -> tuple[int, str]:
    """Its size, and a digest of every name, kind, size and link in it. Contents are not read. Raises OSError.

    Modes and times are left out, since a backup may not keep them.
    """
    size, digest, unvisited = 0, hashlib.sha256(), [state]
    while unvisited:
        found = (path := unvisited.pop()).lstat()
        detail = ""
        if stat.S_ISDIR(found.st_mode):
            unvisited += sorted(path.iterdir(), key=os.fsencode)
        elif stat.S_ISLNK(found.st_mode):
            detail = os.readlink(path)  # noqa: PTH115 (a Path would respell it)
        elif stat.S_ISREG(found.st_mode):
            size, detail = size + found.st_size, str(found.st_size)
        digest.update(os.fsencode(f"{path.relative_to(state)}\0{stat.filemode(found.st_mode)[0]}{detail}\0"))
    return size, digest.hexdigest()

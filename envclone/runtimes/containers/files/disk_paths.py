"""What the `path` of a full disk stands for in a container."""

import posixpath
from collections.abc import Sequence
from pathlib import PurePosixPath

from envclone.graph.plan import DATA_FOLDER
from envclone.runtimes.protocol import FaultError


def paths_on_disk(path: str | None, volumes: list[str], foreign: Sequence[str]) -> list[str]:
    """`volumes` are the writable mounts that are the clone's alone."""
    if path is None:
        return volumes or ["/"]
    bases = [DATA_FOLDER] if DATA_FOLDER in volumes else volumes or ["/"]
    paths = sorted({posixpath.normpath(posixpath.join(base, path)) for base in bases})
    for each in map(PurePosixPath, paths):
        above = [target for target in (*volumes, *foreign) if each.is_relative_to(target)]
        if max(above, key=len, default="") in foreign:
            raise FaultError(f"{each} is not the clone's alone, and a write that fails can lose a file's content")
    return paths

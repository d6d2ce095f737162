"""What a copy of a source held before its service ran, so that it can be used again."""

import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from envclone.runtimes.process.folders import remove_tree

Inventory = Mapping[str, int]


def take_inventory(root: Path) -> Inventory:
    return dict(_entries(str(root), None))


def put_back(root: Path, inventory: Inventory) -> bool:
    """Remove what has been added. False if anything else has changed, which takes a new copy."""
    try:
        now = dict(_entries(str(root), inventory))
        if any(now.get(path) != signature for path, signature in inventory.items()):
            return False
        for path in now.keys() - inventory.keys():
            remove_tree(Path(path))
    except OSError:
        return False
    return True


def _entries(root: str, known: Inventory | None) -> Iterator[tuple[str, int]]:
    unvisited = [root]
    while unvisited:
        found = os.lstat(path := unvisited.pop())
        if not stat.S_ISDIR(found.st_mode):
            # No program can set the time of the last change back.
            yield path, hash((found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
            continue
        yield path, hash((found.st_mode, found.st_ino))
        if known is None or path in known:
            unvisited += (f"{path}/{name}" for name in os.listdir(path))  # noqa: PTH208

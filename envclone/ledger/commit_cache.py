"""Keeping the cache of commits and of other repositories within bounds."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from envclone.ledger.clones import CloneRecord
from envclone.ledger.home import Home

DAY = 86400.0
TREE_SECONDS, MIRROR_SECONDS = 14 * DAY, 90 * DAY
MOST_TREES = 20
IN_USE_SECONDS = 6 * 3600.0
"""How long after it has read a project a command may still make a clone of it."""


def prune_commits(home: Home, clones: Iterable[CloneRecord]) -> None:
    """A running clone may have a tree mounted, so the trees of its commits stay."""
    running = {about.get("commit") for clone in clones for about in clone.services.values()}
    for place, (age, tree) in enumerate(_newest_first(home.trees)):
        is_surplus = tree.name.startswith(".") or place >= MOST_TREES or age > TREE_SECONDS
        if is_surplus and age > IN_USE_SECONDS and tree.name.partition("-")[0] not in running:
            _remove(tree)
    for age, mirror in _newest_first(home.mirrors):
        if age > MIRROR_SECONDS or mirror.name.startswith("."):
            _remove(mirror)


def _newest_first(cache: Path) -> list[tuple[float, Path]]:
    entries = []
    for entry in cache.glob("*"):
        with suppress(FileNotFoundError):
            entries.append((time.time() - entry.stat().st_mtime, entry))
    return sorted(entries)


def _remove(entry: Path) -> None:
    """Under another name, so that half of it is never taken for the whole."""
    with suppress(OSError):
        shutil.rmtree(entry.rename(entry.with_name(f".{os.urandom(8).hex()}")))

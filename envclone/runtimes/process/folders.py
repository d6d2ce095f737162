"""Removing folders that services have had the run of."""

import os
import shutil
from contextlib import suppress
from pathlib import Path


def remove_tree(path: Path) -> None:
    """Remove a folder, file or link if it is there. Someone else may be removing it too."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if not path.exists():
        return
    # Some tools make their folders read-only, as Go does with its module cache.
    _open_up(path)
    for parent, folders, _ in os.walk(path):
        for name in folders:
            _open_up(Path(parent, name))
    shutil.rmtree(path, ignore_errors=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(path)


def _open_up(folder: Path) -> None:
    if not folder.is_symlink():
        with suppress(OSError):
            folder.chmod(0o700)

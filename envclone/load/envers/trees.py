"""The cache of commits' files. A tree appears whole or not at all, and never changes afterwards."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from envclone.load.commits import Commit, export
from envclone.model.errors import CloneError


def cached_tree(commit: Commit, name: str, absent_submodules: Sequence[Path], cache: Path) -> Path:
    """The folder is called `name`, which is a Compose project's by default. Its parent's time is the last use."""
    variant = hashlib.sha256(os.fsencode(repr((name, sorted(absent_submodules))))).hexdigest()[:8]
    entry = cache / f"{commit.hash}-{variant}"
    try:
        try:
            os.utime(entry)
        except FileNotFoundError:
            _make(commit, name, entry)
    except OSError as error:
        raise CloneError(f"the files of {commit.hash} cannot be kept in {cache}: {error.strerror}") from None
    return entry / name


def _make(commit: Commit, name: str, entry: Path) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True)
    unfinished = Path(mkdtemp(prefix=".", dir=entry.parent))
    try:
        (unfinished / name).mkdir()
        export(commit, unfinished / name, whole=True)
        with suppress(OSError):  # Another process was quicker, or else the next line fails.
            unfinished.rename(entry)
        os.utime(entry)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)

"""Where a project is in the tree of a commit."""

import os
from pathlib import Path

from envclone.load import layout


def former_place(root: Path, repository: Path, top: Path) -> Path:
    """From the repository's top. A project that was moved is where most of its files were, and no longer are."""
    place = root.resolve().relative_to(repository.resolve())
    if _own_files(top / place):
        return place
    names = [path.relative_to(root) for path in _own_files(root)]
    moved = {}
    for folder, _, _ in os.walk(top):
        other = Path(folder).relative_to(top)
        then = (path.relative_to(top) for path in _own_files(top / other) if path.relative_to(folder) in names)
        if count := sum(not os.path.lexists(repository / path) for path in then):
            moved[other] = count
    return max(sorted(moved), key=moved.__getitem__, default=place)


def _own_files(folder: Path) -> list[Path]:
    return [*layout.settings_files(folder), *layout.contract_files(folder), *layout.compose_files(folder)]

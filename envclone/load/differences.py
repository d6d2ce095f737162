"""The files that differ between two commits, or between a commit and the working tree."""

import os
from pathlib import Path

from envclone.load.commits import LINK
from envclone.load.git import git
from envclone.model.errors import InputError, Problem


def changed_files(top: Path, base: str, head: str | None) -> list[Path]:
    """Both are full hashes. A renamed file is there under both names, and a submodule as one path."""
    # Each of these options overrides a setting that would hide a change.
    options = ("--name-only", "-z", "--no-renames", "--no-relative", "--ignore-submodules=none")
    names = _listed(top, "diff", *options, base, *([head] if head else []), "--")
    if head is None:
        names += _listed(top, "ls-files", "-z", "--others", "--exclude-standard")
    return sorted({top / name for name in names})


def linked_files(top: Path) -> dict[Path, Path]:
    """Each symbolic link that git tracks, with what it leads to."""
    entries = (line.partition("\t") for line in _listed(top, "ls-files", "-z", "--stage"))
    return {top / name: Path(os.path.realpath(top / name)) for facts, _, name in entries if facts.startswith(LINK)}


def _listed(top: Path, *arguments: str) -> list[str]:
    if (listing := git(top, *arguments)) is None:
        raise InputError(Problem("unknown-ref", f"git cannot tell which files have changed in {top}"))
    return list(filter(None, listing.split("\0")))

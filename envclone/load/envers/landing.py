"""The branches that a change will be part of. A pin on one is of the changed service as soon as the change lands."""

import re
from collections.abc import Iterable
from pathlib import Path

from envclone.load.git import git
from envclone.model.enver import Enver

SPELLING = re.compile(r"^(refs/heads/|(refs/)?(remotes/)?origin/)|[~^].*")


def landing_branches(project: Path, bases: Iterable[str]) -> frozenset[str]:
    """Those that `bases` name, and the one that is checked out."""
    current = git(project, "symbolic-ref", "--quiet", "HEAD")
    return frozenset(SPELLING.sub("", ref) for ref in (*bases, current) if ref)


def moves_with(enver: Enver, branches: frozenset[str]) -> bool:
    is_fixed = enver.repository or enver.is_tag or enver.commit.startswith(enver.ref) or re.search("[~^]", enver.ref)
    return not is_fixed and SPELLING.sub("", enver.ref) in branches

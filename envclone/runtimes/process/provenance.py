"""Which commit each service of a clone runs."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from envclone.graph.plan import ServicePlan
from envclone.load.git import git, head_commit
from envclone.runtimes.process.source import enver_of


def provenance(services: Iterable[ServicePlan], project: Path) -> dict[str, dict[str, Any]]:
    """One from the working tree is `dirty` if the project, or a source outside it, has changes. Blocks."""
    commit_of, is_dirty = cache(head_commit), cache(_is_dirty)
    found: dict[str, dict[str, Any]] = {}
    for service in services:
        if enver := enver_of(service):
            found[service.name] = {"commit": enver.commit, "dirty": False, "ref": enver.ref}
            found[service.name] |= {"repository": enver.repository} if enver.repository else {}
            continue
        folder = service.source.root if service.source else project
        commit = commit_of(folder)
        is_apart = not folder.is_relative_to(project) or commit != commit_of(project)
        dirty = commit is not None and (is_dirty(project) or (is_apart and is_dirty(folder)))
        found[service.name] = {"commit": commit, "dirty": dirty, "ref": None}
    return found


def _is_dirty(folder: Path) -> bool:
    return bool(git(folder, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none", "--", "."))

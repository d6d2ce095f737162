"""A ref of the project's repository, or of another, as files in the cache."""

import os
from collections.abc import Mapping
from pathlib import Path

from envclone.load.commits import Commit, absent_submodules, find_commit, hash_of, is_tag
from envclone.load.envers.mirrors import Mirror
from envclone.load.envers.places import former_place
from envclone.load.envers.trees import cached_tree
from envclone.model.enver import Enver
from envclone.model.errors import Problem


class Repositories:
    """Each ref is looked up once, so a branch that moves meanwhile is still one commit."""

    def __init__(self, project: Path, trees: Path, mirrors: Path, known: Mapping[str, str]) -> None:
        """`known` are the `commits` of an earlier reading, which hold in place of today's."""
        self.project, self._trees, self._mirror_cache = project, trees, mirrors
        self._mirrors: dict[str, Mirror] = {}
        self._found: dict[tuple[str | None, str], Enver] = {}
        self._warnings: list[Problem] = []
        self.commits = dict(known)

    @property
    def warnings(self) -> tuple[Problem, ...]:
        return (*self._warnings, *(warning for mirror in self._mirrors.values() for warning in mirror.warnings))

    def add(self, address: str) -> str:
        """Returns the name by which `at` knows the repository."""
        mirror = Mirror(address, self._mirror_cache)
        return self._mirrors.setdefault(mirror.shown, mirror).shown

    def at(self, repository: str | None, ref: str) -> Enver:
        """None is the project's own. Raises InputError."""
        if (repository, ref) not in self._found:
            self._found[repository, ref] = self._other(repository, ref) if repository else self._own(ref)
        return self._found[repository, ref]

    def _own(self, ref: str) -> Enver:
        commit = find_commit(self.project, self.commits.get(ref, ref))
        self.commits[ref] = commit.hash
        top = self._tree(commit, commit.repository.name, ref)
        root = top / former_place(self.project, commit.repository, top)
        return Enver(ref, commit.hash, is_tag(commit.repository, ref), top, root, self.project)

    def _other(self, repository: str, ref: str) -> Enver:
        mirror, key = self._mirrors[repository], f"{repository}#{ref}"
        commit = mirror.find(self.commits.get(key, ref))
        self.commits[key] = commit.hash
        working = self.project
        if repository.startswith("/") and os.path.lexists(Path(repository, ".git")):
            working = Path(repository)
            # Only a checkout has submodules.
            commit = Commit(working, commit.hash) if hash_of(working, commit.hash) else commit
        name = Path(repository.rpartition(":")[2]).name.removesuffix(".git").strip(".")
        top = self._tree(commit, name, key)
        return Enver(ref, commit.hash, is_tag(mirror.path, ref), top, top, working, repository)

    def _tree(self, commit: Commit, name: str, shown: str) -> Path:
        if absent := absent_submodules(commit):
            message = f"at {shown}, these submodules are not at hand, and so are empty: {', '.join(map(str, absent))}"
            self._warnings.append(Problem("absent-submodule", message))
        return cached_tree(commit, name or "repository", absent, self._trees)

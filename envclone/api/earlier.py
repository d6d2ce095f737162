"""A project as it was at a commit."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from envclone.api.reading import read_project
from envclone.api.versions import Versions
from envclone.graph.schemas import Schemas
from envclone.graph.system import System
from envclone.load import layout
from envclone.load.commits import export, find_commit, is_ahead
from envclone.load.envers.places import former_place
from envclone.model.errors import InputError, Problem

UNREAD_FILE = re.compile(r"(.+) cannot be read: No such file")


@dataclass(frozen=True)
class Earlier:
    commit: str
    schemas: Schemas
    doubts: tuple[Problem, ...]
    """What could not be read there, and so takes no part in the proof."""
    notes: tuple[Problem, ...] = ()
    behind: tuple[Problem, ...] = ()
    """Worth saying only if something differs from the commit."""

    @property
    def services(self) -> Iterable[str]:
        return self.schemas.system.contracts


@contextmanager
def project_at(today: System, ref: str, landing: frozenset[str] = frozenset()) -> Iterator[Earlier]:
    root = today.definition.project
    commit = find_commit(root, ref)
    with _scratch_folder() as scratch:
        # Under its own name, which is the project's by default.
        top = Path(scratch).resolve() / commit.repository.name
        try:
            export(commit, top)
            system, problems = _read(today, top / former_place(root, commit.repository, top), top, landing)
        except OSError as error:
            raise InputError(f"the files of {ref} cannot be written to {scratch}: {error.strerror}") from None
        schemas = Schemas(system, ref, root)
        if [problem.code for problem in problems] == ["no-contracts"]:
            note = Problem("no-earlier-project", f"there is no project in this folder at {ref}, so everything is new")
            yield Earlier(commit.hash, schemas, (), (note,))
        else:
            # A missing schema shows on the edges that need it, and a missing source does not matter here.
            grave = [problem for problem in problems if problem.code != "missing-file" or not system.contracts]
            behind = (_behind(ref),) if is_ahead(commit) else ()
            yield Earlier(commit.hash, schemas, tuple(_doubt(problem, ref) for problem in grave), behind=behind)


@contextmanager
def _scratch_folder() -> Iterator[str]:
    folder = TemporaryDirectory(prefix="envclone-")
    try:
        with folder as name:
            yield name
    finally:
        folder.cleanup()  # Again, since removing a large tree takes long enough for Ctrl-C to cut it short.


def _read(today: System, then: Path, top: Path, landing: frozenset[str]) -> tuple[System, list[Problem]]:
    """A Compose file may not load without the variables of files that git ignores, so it is lent today's."""
    then.mkdir(parents=True, exist_ok=True)
    root, compose = today.definition.project, today.definition.compose
    beside = [os.path.relpath(compose.folder / ".env", today.definition.root)] if compose else []
    for name in (*(today.definition.settings.env_file or (".env",)), *beside):
        _lend(root / name, then / name, top)
    while True:
        system, _, problems = read_project(then, versions=Versions(checkout=root, landing=landing))
        # Only the reader knows which files the services name.
        unread = (UNREAD_FILE.match(problem.message) for problem in problems if not system.contracts)
        names = [os.path.relpath(then / found[1], then) for found in unread if found]
        if not [name for name in names if _lend(root / name, then / name, top)]:
            return system, problems


def _lend(source: Path, target: Path, top: Path) -> bool:
    is_document = source.suffix.lower() in layout.YAML_SUFFIXES
    if is_document or not source.is_file() or os.path.lexists(target) or not target.resolve().is_relative_to(top):
        return False
    target.parent.mkdir(parents=True, exist_ok=True)
    target.symlink_to(source)
    return True


def _behind(ref: str) -> Problem:
    message = (
        f"{ref} has commits that this branch lacks, and their changes count as undone here; "
        f"merge it first, or check against the commit that `git merge-base HEAD {ref}` prints"
    )
    return Problem("behind-ref", message)


def _doubt(problem: Problem, ref: str) -> Problem:
    at = problem.location and replace(problem.location, file=f"{ref}:{problem.location.file}")
    message = f"{replace(problem, location=at)}; what it would have stated is not checked"
    return Problem("unreadable-earlier", message)

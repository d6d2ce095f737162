"""A project as it was at a commit."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from envclone.api.reading import read_project
from envclone.graph.schemas import Schemas
from envclone.graph.system import System
from envclone.load.commits import export, find_commit
from envclone.model.errors import InputError, Problem


@dataclass(frozen=True)
class Earlier:
    commit: str
    schemas: Schemas
    doubts: tuple[Problem, ...]
    """What could not be read there, and so takes no part in the proof."""
    notes: tuple[Problem, ...] = ()

    @property
    def services(self) -> Iterable[str]:
        return self.schemas.system.contracts


@contextmanager
def project_at(today: System, ref: str) -> Iterator[Earlier]:
    root = today.definition.root
    commit = find_commit(root, ref)
    with TemporaryDirectory(prefix="envclone-") as scratch:
        # Under its own name, which is the project's by default.
        top = Path(scratch).resolve() / commit.repository.name
        then = top / root.resolve().relative_to(commit.repository.resolve())
        try:
            export(commit, top)
            then.mkdir(parents=True, exist_ok=True)
            _lend_settings(today, then, top)
        except OSError as error:
            raise InputError(f"the files of {ref} cannot be written to {scratch}: {error.strerror}") from None
        system, _, problems = read_project(then)
        schemas = Schemas(system, ref, root)
        if [problem.code for problem in problems] == ["no-contracts"]:
            note = Problem("no-earlier-project", f"there is no project in this folder at {ref}, so everything is new")
            yield Earlier(commit.hash, schemas, (), (note,))
        else:
            # A missing schema shows on the edges that need it, and a missing source does not matter here.
            grave = [problem for problem in problems if problem.code != "missing-file" or not system.contracts]
            yield Earlier(commit.hash, schemas, tuple(_doubt(problem, ref) for problem in grave))


def _lend_settings(today: System, then: Path, top: Path) -> None:
    """A Compose file may not load without the variables of a file that git ignores."""
    for name in today.definition.settings.env_file or (".env",):
        source, target = today.definition.root / name, then / name
        if (
            source.is_file()
            and not target.is_symlink()
            and not target.exists()
            and target.resolve().is_relative_to(top)
        ):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.symlink_to(source)


def _doubt(problem: Problem, ref: str) -> Problem:
    at = problem.location and replace(problem.location, file=f"{ref}:{problem.location.file}")
    message = f"{replace(problem, location=at)}; what it would have stated is not checked"
    return Problem("unreadable-earlier", message)

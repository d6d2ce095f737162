"""`envclone.Project`."""

import os
import warnings
from pathlib import Path

from envclone.api.checking import CheckResult, check_project
from envclone.api.clone import Clone
from envclone.api.cloning import CloneOptions, start_clone, try_experiment
from envclone.api.envers import Replacements, replacing, system_for
from envclone.api.history import past_trials
from envclone.api.reading import find_experiment, sound_project
from envclone.load.layout import find_root
from envclone.model.errors import Problem
from envclone.trials.result import TrialResult


class _Quiet:
    def progress(self, subject: str, text: str, done: bool) -> None:
        pass

    def warn(self, warning: Problem) -> None:
        warnings.warn(str(warning), stacklevel=4)


class Project:
    """A folder with contracts, a Compose file, or both. Each method reads the files as they are when it is called."""

    def __init__(self, root: Path) -> None:
        self._root = root

    @classmethod
    def load(cls, path: str | os.PathLike[str] = ".") -> "Project":
        """Find the project at or above `path`. Raises InputError with everything that is wrong in its contracts."""
        root = find_root(Path(path))
        sound_project(root)
        return cls(root)

    @property
    def root(self) -> Path:
        return self._root

    def check(
        self,
        *services: str,
        strict: bool = False,
        require_proof: bool = False,
        against: str | None = None,
        with_: Replacements = (),
    ) -> CheckResult:
        """Decide every edge, or those of these services' constellation, without running anything.

        `against` names a commit, and adds the edges of a rolling deployment from it.
        """
        return check_project(
            self._root, services, strict=strict, require_proof=require_proof, against=against, versions=replacing(with_)
        )

    def clone(
        self,
        *services: str,
        name: str | None = None,
        runtime: str | None = None,
        dependents: bool = False,
        ttl: str | None = None,
        live: bool = False,
        with_: Replacements = (),
        like: str | None = None,
    ) -> Clone:
        """Start these services with all that they need, or everything, and return when they are ready.

        The clone ends with its `with` block, with `close()`, or at the latest with this process.
        `with_` takes services from other commits, as in {"stock": "main"}. `like` is the id of a trial to rebuild.
        """
        system = system_for(self._root, runtime, with_, like, _Quiet().warn)
        return Clone(*start_clone(system, services, CloneOptions(name, dependents, ttl, live), _Quiet()))

    def trial(
        self,
        experiment: str | os.PathLike[str],
        *,
        seed: int | None = None,
        runtime: str | None = None,
        with_: Replacements = (),
    ) -> TrialResult:
        """Run an experiment, given by its path from the project's root, in a clone of its own."""
        path = find_experiment(self._root, Path(experiment), (self._root, Path.cwd()))
        system, (plan,) = sound_project(self._root, [path], runtime, replacing(with_))
        return try_experiment(system, plan, seed, _Quiet())

    def journal(self) -> list[TrialResult]:
        """The project's past trials, newest first."""
        return past_trials(self._root)

    def __repr__(self) -> str:
        return f"<Project {self._root}>"

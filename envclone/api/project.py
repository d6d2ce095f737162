"""`envclone.Project`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from envclone.api.checking import CheckResult, check_project
from envclone.api.clone import Clone, Quiet
from envclone.api.cloning import CloneOptions, parsed_option, start_clone, try_experiment
from envclone.api.consent import Consent
from envclone.api.copying import clone_from, project_of
from envclone.api.envers import Replacements, replacing, system_for
from envclone.api.history import past_trials
from envclone.api.inheritance import captured
from envclone.api.reading import find_experiment, sound_project
from envclone.clones.finding import find_running
from envclone.load.layout import find_root
from envclone.model.units import parse_positive_duration
from envclone.trials.result import TrialResult

if TYPE_CHECKING:
    from envclone.api.pool.lending import ClonePool
    from envclone.trials.comparing.result import Comparison
    from envclone.trials.exploring.result import Exploration


class Project:
    """A folder with contracts, a Compose file, or both. Each method reads the files as they are when it is called."""

    def __init__(self, _path: str | os.PathLike[str], /) -> None:
        self._root = find_root(Path(_path))
        sound_project(self._root)

    @classmethod
    def load(cls, path: str | os.PathLike[str] = ".") -> "Project":
        """Find the project at or above `path`. Raises InputError with everything that is wrong in its contracts."""
        return cls(path)

    @property
    def root(self) -> Path:
        """Its folder."""
        return self._root

    def check(
        self,
        *services: str,
        strict: bool = False,
        require_proof: bool = False,
        against: str | None = None,
        runtime: str | None = None,
        with_: Replacements = (),
    ) -> CheckResult:
        """Decide every edge, or those of these services' constellation, without running anything.

        `against` names a commit, and adds the edges of a rolling deployment from it.
        """
        return check_project(
            self._root,
            services,
            strict=strict,
            require_proof=require_proof,
            against=against,
            runtime=runtime,
            versions=replacing(with_),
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
        from_: str | None = None,
        edge_profile: str | os.PathLike[str] | None = None,
    ) -> Clone:
        """Start these services with all that they need, or everything, and return when they are ready.

        The clone ends with its `with` block, with `close()`, or at the latest with this process.
        `with_` takes services from other commits, as in {"stock": "main"}. `like` is the id of a trial to rebuild.
        `from_` names a snapshot to start from, which also gives the default services and runtime.
        The path `edge_profile` starts at the project's root.
        """
        profile = None if edge_profile is None else self._root / edge_profile
        options, quiet = CloneOptions(name, dependents, ttl, live, profile), Quiet()
        if from_ is not None:
            return Clone(
                *clone_from(self._root, from_, services, options, quiet, runtime=runtime, with_=with_, like=like)
            )
        system = system_for(self._root, runtime, with_, like, quiet.warn)
        return Clone(*start_clone(system, services, options, quiet))

    def pool(self, *services: str, size: int = 1, runtime: str | None = None, with_: Replacements = ()) -> "ClonePool":
        """Keep `size` clones ready. Its `clone()` hands one over at once, and closing that has it renewed."""
        from envclone.api.pool.lending import ClonePool

        return ClonePool(system_for(self._root, runtime, with_), services, size)

    def trial(
        self,
        experiment: str | os.PathLike[str],
        *,
        seed: int | None = None,
        runtime: str | None = None,
        with_: Replacements = (),
        code: str | None = None,
        answers: Mapping[str, str | bool] | None = None,
        fork: Clone | str | None = None,
    ) -> TrialResult:
        """Run an experiment, given by its path from the project's root, in a clone of its own.

        `code` is from `envclone approve`, and `answers` has yes or no for each question of policy.preflight.
        With `fork`, a clone or its name, the trial starts from a copy of that clone's state.
        """
        path, consent = self._find(experiment), Consent.of(code, answers)
        if fork is None:
            system, (plan,) = sound_project(self._root, [path], runtime, replacing(with_))
            return try_experiment(system, plan, seed, Quiet(), consent=consent)
        live = find_running(str(self._root), fork.name if isinstance(fork, Clone) else fork)
        system, (plan,) = project_of(live, [path], runtime, with_)
        with captured(live) as inherited:
            return try_experiment(system, plan, seed, Quiet(), consent=consent, inherited=inherited)

    def compare(
        self,
        experiment: str | os.PathLike[str],
        *candidates: str | os.PathLike[str],
        fitness: str | None = None,
        budget: str | None = None,
        rounds: int | None = None,
        seed: int | None = None,
        runtime: str | None = None,
        code: str | None = None,
        answers: Mapping[str, str | bool] | None = None,
    ) -> "Comparison":
        """Try candidate changes on an experiment, beside the system as it is. Paths start at the project's root."""
        from envclone.api.comparing import compare

        return compare(
            self._root,
            self._find(experiment),
            [os.fspath(candidate) for candidate in candidates],
            fitness=fitness,
            budget=budget,
            rounds=rounds,
            seed=seed,
            runtime=runtime,
            consent=Consent.of(code, answers),
        )

    def explore(
        self,
        experiment: str | os.PathLike[str],
        *,
        budget: str | None = None,
        seed: int | None = None,
        runtime: str | None = None,
        with_: Replacements = (),
        output: str | os.PathLike[str] | None = None,
        answers: Mapping[str, str | bool] | None = None,
    ) -> "Exploration":
        """Find the faults that break an experiment, and write each failure as a new one.

        They go in the folder `output`, by default experiments/found. Paths start at the project's root.
        """
        from envclone.api.exploring import Options, explore

        path, consent = self._find(experiment), Consent.of(None, answers)
        seconds = None if budget is None else parsed_option("budget", parse_positive_duration, budget)
        folder = None if output is None else Path(output)
        options = Options(budget=seconds, seed=seed, runtime=runtime, with_=with_, consent=consent, output=folder)
        return explore(self._root, path, options)

    def journal(self) -> list[TrialResult]:
        """The project's past trials, newest first."""
        return past_trials(self._root)

    def _find(self, experiment: str | os.PathLike[str]) -> Path:
        return find_experiment(self._root, Path(experiment), (self._root, Path.cwd()))

    def __repr__(self) -> str:
        return f"<Project {self._root}>"

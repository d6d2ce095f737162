"""A project's files as they are now, with everything that is wrong in them."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from envclone.api.versions import Versions, load_versions
from envclone.graph.linking import link_contracts
from envclone.graph.system import System
from envclone.load import layout
from envclone.load.validation import read_model
from envclone.model.errors import InputError, Problem
from envclone.model.settings import parse_runtime
from envclone.model.suggest import suggest

if TYPE_CHECKING:
    from envclone.trials.planning import TrialPlan


def read_project(
    root: Path, experiments: Iterable[Path] = (), runtime: str | None = None, versions: Versions | None = None
) -> tuple[System, list["TrialPlan"], list[Problem]]:
    try:
        runtime = None if runtime is None else parse_runtime(runtime)
    except ValueError as error:
        raise InputError(f"runtime: {error}") from None
    definition, problems = load_versions(root, runtime, versions or Versions())
    system, unlinked = link_contracts(definition)
    plans, unplanned = plan_trials(system, experiments, is_linked=not unlinked)
    return system, plans, [*problems, *unlinked, *unplanned]


def plan_trials(
    system: System, experiments: Iterable[Path], *, is_linked: bool = True
) -> tuple[list["TrialPlan"], list[Problem]]:
    definition, plans, problems = system.definition, [], list[Problem]()
    for path in experiments:
        # Not at the top, where `up` would pay for them.
        from envclone.model.experiment import Experiment
        from envclone.trials.planning import TrialPlanner

        experiment, found = read_model(Experiment, path, layout.shown_path(path, definition.root))
        problems += found
        # Against contracts that are only partly known, every name in an experiment could be blamed wrongly.
        if experiment and system.contracts and not definition.damaged and is_linked:
            planner = TrialPlanner(experiment, system, damaged=bool(found))
            plans.append(planner.plan())
            problems += planner.problems
    return plans, problems


def sound_project(
    root: Path, experiments: Iterable[Path] = (), runtime: str | None = None, versions: Versions | None = None
) -> tuple[System, list["TrialPlan"]]:
    system, plans, problems = read_project(root, experiments, runtime, versions)
    if problems:
        raise InputError(*problems)
    return system, plans


def find_experiment(root: Path, given: str | Path, bases: Iterable[Path]) -> Path:
    """The file, from the first of `bases` that has it."""
    for base in bases:
        path = base / given
        try:
            if path.exists() and not path.is_dir():
                return path.parent.resolve() / path.name
        except (OSError, ValueError):
            break
    known = (layout.shown_path(path, root) for path in layout.yaml_files(root / "experiments", "**/*"))
    raise InputError(
        Problem("missing-file", f"there is no experiment file {str(given)!r}; {suggest(str(given), known)}")
    )


def all_experiments(root: Path) -> list[Path]:
    """Subfolders may hold other YAML, so there a file counts only if it has a hypothesis."""
    nested = layout.yaml_files(root / "experiments", "*/**/*")
    return [*layout.experiment_files(root), *filter(_states_hypothesis, nested)]


def _states_hypothesis(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return b"hypothesis:" in file.read(1 << 20).replace(b"\0", b"")
    except OSError:
        return False

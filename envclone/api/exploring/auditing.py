"""An exploration of what one commit touched, held against its parent."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from envclone.api.changes import find_changes
from envclone.api.consent import NO_CONSENT
from envclone.api.earlier import project_at
from envclone.api.envers import plans_at, system_at
from envclone.api.exploring.files import FOUND
from envclone.api.exploring.permits import Permit
from envclone.api.exploring.running import Version
from envclone.api.exploring.searching import Explorer, Options
from envclone.api.exploring.touching import touched_services
from envclone.api.halts import series_of_trials
from envclone.graph.system import System
from envclone.load.commits import find_commit, hash_of, is_shallow
from envclone.load.git import git
from envclone.load.layout import experiment_files, shown_path, yaml_files
from envclone.model.enver import plain_name
from envclone.model.errors import InputError, Problem
from envclone.trials.exploring.result import Exploration
from envclone.trials.planning import TrialPlan, unset_variables


def audit(root: Path, rev: str, options: Options, experiments: Sequence[Path] = ()) -> Exploration:
    """As `explore`, with that commit's files. By default it uses each of its experiments that has a touched service."""
    explorer = Explorer(root, options)
    result, commit = explorer.result, find_commit(root, rev).hash
    result.commit, result.parent = commit, (parent := _parent_of(root, rev, commit))
    system = system_at(root, at=commit, runtime=options.runtime)
    options.consent.check_against(system.definition.settings.policy)
    _require_committed(experiments, system, rev)
    plans = plans_at(system, experiments or experiment_files(system.definition.root))
    changes = find_changes(system, root, parent, commit)
    result.touched = touched_services(changes, system)
    touched = set(map(plain_name, result.touched))
    if git(root, "status", "--porcelain", "--untracked-files=no", "."):
        result.warnings.append("uncommitted changes are no part of an audit; `envclone explore` has them")

    def is_touched(plan: TrialPlan) -> bool:
        return not touched.isdisjoint(map(plain_name, plan.constellation.contracts))

    if touched and not experiments:
        plans += _in_subfolders(system, is_touched, result.warnings)
    # Probes tell of lasting damage, so they come first.
    plans = sorted(_distinct(list(filter(is_touched, plans))), key=lambda plan: not plan.experiment.probes)
    reached = {name for plan in plans for name in plan.constellation.contracts}
    if missed := [name for name in result.touched if name not in reached and system.contracts[name].run]:
        message = f"no experiment of that commit has {', '.join(missed)} in its clone"
        if plans and experiments:  # Whoever names experiments has chosen what to leave out.
            result.warnings.append(message)
        else:
            result.unexplored["experiments/"] = message
    with series_of_trials():
        for done, plan in enumerate(plans):
            options.progress("audit", plan.experiment.origin.file, True)
            earlier = _with_parents_services(system, plan, parent, changes.services, options.runtime)
            explorer.search((system, plan), share=1 / (len(plans) - done), touched=touched, parent=earlier)
    return result


def _parent_of(root: Path, rev: str, commit: str) -> str:
    if parent := hash_of(root, f"{commit}^"):
        return parent
    remedy = "the clone is shallow, so `git fetch --deepen 1`" if is_shallow(root) else "use `envclone explore FILE`"
    raise InputError(Problem("no-parent", f"{rev} has no parent here to hold it against; {remedy}"))


def _require_committed(experiments: Sequence[Path], system: System, rev: str) -> None:
    project, root = system.definition.project, system.definition.root
    for path in (Path(os.path.normpath(project / each)) for each in experiments):
        if path.is_relative_to(project) and path.is_file() and not (root / path.relative_to(project)).exists():
            message = f"{shown_path(path, project)} is not in {rev}, and an audit uses only that commit's files"
            raise InputError(Problem("not-in-commit", f"{message}; `envclone explore` uses the working tree"))


def _in_subfolders(system: System, is_wanted: Callable[[TrialPlan], bool], warnings: list[str]) -> Iterator[TrialPlan]:
    """`check` and `ci` pass over these, so one may be stale, or no experiment at all. That must not end the audit."""
    root = system.definition.root
    for path in sorted(yaml_files(root / "experiments", "*/**/*"), key=lambda path: path.is_relative_to(root / FOUND)):
        try:
            (plan,) = plans_at(system, [path])
        except InputError as error:
            warnings.append(f"{shown_path(path, root)} was left out: {error.problems[0].message}")
            continue
        if not is_wanted(plan):
            continue
        unset = next((problem.message for problem in unset_variables(plan, os.environ)), None)
        if why := unset or Permit(plan, NO_CONSENT, lambda subject, text, done: None, red=True).refusal(()):
            warnings.append(f"{shown_path(path, root)} was left out: {why}")
        else:
            yield plan


def _distinct(plans: list[TrialPlan]) -> list[TrialPlan]:
    """Experiments often differ only in their faults, which are set aside."""
    firsts: dict[str, TrialPlan] = {}
    for plan in plans:
        rest = [(key, value) for key, value in plan.experiment if key not in ("hypothesis", "owner", "faults")]
        firsts.setdefault(repr(rest), plan)
    return list(firsts.values())


def _with_parents_services(
    system: System, plan: TrialPlan, parent: str, changed: Collection[str], runtime: str | None
) -> Version | str:
    """Or why there is none. The experiment and its probes stay the commit's, so that both are judged alike."""
    definition = system.definition
    assert definition.at
    try:
        with project_at(system, parent) as earlier:
            old = dict.fromkeys((name for name in changed if name in earlier.schemas.system.contracts), parent)
        if not old:
            return "it has none of the services that the commit touched"
        before = system_at(definition.project, at=definition.at.commit, with_=old, runtime=runtime)
        return before, plans_at(before, [Path(plan.experiment.origin.file)])[0]
    except InputError as error:
        return f"it cannot run this experiment: {error}"

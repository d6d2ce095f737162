"""Which experiments a change calls for. In doubt, an experiment runs."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from envclone.api.changes import Changes
from envclone.ci.scripts import words_of_scripts
from envclone.graph.system import System
from envclone.load import layout
from envclone.model.errors import Problem
from envclone.model.experiment import Probe
from envclone.model.workload import CommandStep, Workload
from envclone.trials.planning import TrialPlan

PROSE_SUFFIXES = (".md", ".rst", ".adoc")
PROSE_NAMES = ("LICENSE", "NOTICE", "CODEOWNERS")
WORD = re.compile(r"""[^\s"'=;&|<>():,]+""")


def reasons_to_run(plans: list[TrialPlan], changes: Changes, root: Path) -> dict[str, str]:
    """By the file of each experiment that has one."""
    data = changes.within(place for plan in plans for place in _data_of(plan, root))
    code = changes.within(place for plan in plans for place in _code_of(plan, root) if not root.is_relative_to(place))
    strays = [
        file
        for file in changes.unclaimed
        if file.is_relative_to(root) and file not in data and not _is_prose(file) and not _is_experiment(file, root)
    ]
    reasons = {}
    for plan in plans:
        # A hook of the cloud may read any file, and a command may also import the code of another experiment.
        doubtful = strays if any(_code_of(plan, root)) else [file for file in strays if file not in code]
        doubt = f"{layout.shown_path(doubtful[0], root)} changed, and what uses it is not known" if doubtful else None
        if reason := _reason(plan, changes, root) or doubt or _mention(plan, changes, root):
            reasons[plan.experiment.origin.file] = reason
    return reasons


def blind_spots(system: System, plans: list[TrialPlan], changes: Changes, root: Path) -> Iterator[Problem]:
    """What the branch has changed that a passing job says nothing about."""
    tried = {name for plan in plans for name in plan.constellation.contracts}
    if untried := [name for name in changes.services if name not in tried and system.contracts[name].run]:
        message = f"changed, but in no experiment's constellation: {', '.join(untried)}"
        yield Problem("untried-service", f"{message}. The line `envclone: create` in a commit tries whether they start")
    for file in changes.files:
        if file.parent == root / "experiments" and _is_experiment(file, root) and not os.path.lexists(file):
            yield Problem("removed-experiment", f"the branch has moved or removed {layout.shown_path(file, root)}")


def _reason(plan: TrialPlan, changes: Changes, root: Path) -> str | None:
    members = plan.constellation.contracts
    if changed := [name for name in changes.services if name in members]:
        return f"{changed[0]}: {changes.services[changed[0]]}"
    if forsaken := changes.forsaken & members.keys():
        return f"{min(forsaken)} has lost a consumer"
    places = {*_data_of(plan, root), *_code_of(plan, root)}
    used = [file for file in changes.within(places) if file in places or not _is_prose(file)]
    return f"{os.path.relpath(used[0], root)} changed" if used else None


def _mention(plan: TrialPlan, changes: Changes, root: Path) -> str | None:
    """A script can import the code of a service that is not in its clone, but hardly without naming its folder."""
    words = words_of_scripts(path for named in _named_by_commands(plan, root) for path in named)
    for file in (file for file in changes.files if not _is_prose(file) and not _is_experiment(file, root)):
        *folders, _ = Path(shown := os.path.relpath(file, root)).parts
        names = [name for name in folders if name != ".."] or [file.stem]
        if name := next((name for name in names if words.issuperset(re.findall(r"\w+", name) or [name])), None):
            return f"{shown} changed, and one of its scripts mentions {name!r}"
    return None


def _data_of(plan: TrialPlan, root: Path) -> list[Path]:
    names = (plan.experiment.origin.file, plan.experiment.workload.items, plan.profile and plan.profile.file)
    return [Path(os.path.normpath(root / name)) for name in names if name]


def _code_of(plan: TrialPlan, root: Path) -> Iterator[Path]:
    for named in _named_by_commands(plan, root):
        # A script imports what is beside it, and a command such as `make test` may read anything.
        yield from [place for path in named for place in (path, path if path.is_dir() else path.parent)] or [root]


def _named_by_commands(plan: TrialPlan, root: Path) -> Iterator[list[Path]]:
    """For each command on the host, the files and folders in its words."""
    experiment, workload = plan.experiment, plan.experiment.workload
    steps = [step for step in experiment.before if isinstance(step, CommandStep)]
    commanding: list[CommandStep | Probe | Workload] = [*steps, *experiment.probes.values(), workload]
    for each in commanding:
        # In a service, a command sees only that service's files.
        if (command := each.command) and not each.service:
            words = WORD.findall(command) if isinstance(command, str) else [*command, *WORD.findall(" ".join(command))]
            paths = (Path(os.path.normpath(root / word)) for word in words if word and not os.path.isabs(word))  # noqa: PTH117
            yield [path for path in paths if os.path.lexists(path)]


def _is_prose(file: Path) -> bool:
    return file.suffix.lower() in PROSE_SUFFIXES or file.name in PROSE_NAMES


def _is_experiment(file: Path, root: Path) -> bool:
    return file.is_relative_to(root / "experiments") and file.suffix.lower() in layout.YAML_SUFFIXES

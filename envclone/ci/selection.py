"""Which experiments a change calls for. In doubt, an experiment runs."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from envclone.api.changes import Changes
from envclone.load import layout
from envclone.model.experiment import Probe
from envclone.model.workload import CommandStep, Workload
from envclone.trials.planning import TrialPlan

PROSE_SUFFIXES = (".md", ".rst", ".adoc")
PROSE_NAMES = ("LICENSE", "NOTICE", "CODEOWNERS")
WORD = re.compile(r"""[^\s"'=;&|<>():,]+""")


def reasons_to_run(plans: list[TrialPlan], changes: Changes, root: Path) -> dict[str, str]:
    """By the file of each experiment that has one."""
    owned = changes.within(place for plan in plans for place in _files_of(plan, root) if not root.is_relative_to(place))
    strays = [
        file
        for file in changes.unclaimed
        if file.is_relative_to(root) and file not in owned and not _is_prose(file) and not _is_experiment(file, root)
    ]
    # A probe may import it, or a hook of the cloud may read it.
    doubt = f"{layout.shown_path(strays[0], root)} changed, and what uses it is not known" if strays else None
    reasons = {plan.experiment.origin.file: _reason(plan, changes, root) or doubt for plan in plans}
    return {file: reason for file, reason in reasons.items() if reason}


def _reason(plan: TrialPlan, changes: Changes, root: Path) -> str | None:
    members = plan.constellation.contracts
    if changed := [name for name in changes.services if name in members]:
        return f"{changed[0]}: {changes.services[changed[0]]}"
    if forsaken := changes.forsaken & members.keys():
        return f"{min(forsaken)} has lost a consumer"
    places = set(_files_of(plan, root))
    used = [file for file in changes.within(places) if file in places or not _is_prose(file)]
    return f"{os.path.relpath(used[0], root)} changed" if used else None


def _files_of(plan: TrialPlan, root: Path) -> Iterator[Path]:
    experiment, workload = plan.experiment, plan.experiment.workload
    yield from (Path(os.path.normpath(root / name)) for name in (experiment.origin.file, workload.items) if name)
    steps = [step for step in experiment.before if isinstance(step, CommandStep)]
    commanding: list[CommandStep | Probe | Workload] = [*steps, *experiment.probes.values(), workload]
    for each in commanding:
        # In a service, a command sees only that service's files.
        if (command := each.command) and not each.service:
            words = WORD.findall(command) if isinstance(command, str) else [*command, *WORD.findall(" ".join(command))]
            paths = (Path(os.path.normpath(root / word)) for word in words if word and not os.path.isabs(word))  # noqa: PTH117
            named = [path for path in paths if os.path.lexists(path)]
            # A script imports what is beside it, and a command such as `make test` may read anything.
            yield from [place for path in named for place in (path, path if path.is_dir() else path.parent)] or [root]


def _is_prose(file: Path) -> bool:
    return file.suffix.lower() in PROSE_SUFFIXES or file.name in PROSE_NAMES


def _is_experiment(file: Path, root: Path) -> bool:
    return file.is_relative_to(root / "experiments") and file.suffix.lower() in layout.YAML_SUFFIXES

"""What is wrong with third parties and their files, before anything starts."""

import os
from collections.abc import Iterator
from pathlib import Path

from envclone.clones.external.har_reading import read_har
from envclone.clones.external.merging import earlier_entries
from envclone.graph.externals import external_problems, plan_external
from envclone.graph.system import System
from envclone.load.project import missing_path
from envclone.model.errors import InputError, Problem


def check_externals(system: System) -> Iterator[Problem]:
    yield from external_problems(system)
    for name, contract in system.contracts.items():
        plan, at = plan_external(contract, system), contract.origin.at
        try:
            if plan and plan.replay:
                root = system.definition.root_of(name)
                if missing := list(missing_path(root, plan.shown_file, at("external", "replay"))):
                    yield from missing
                else:
                    read_har(plan.replay, plan.shown_file, plan.origin)
            elif plan and plan.record:
                if reason := _unwritable(plan.record, system.definition.project):
                    message = f"record: {plan.shown_file} cannot be written: {reason}"
                    yield Problem("invalid-value", message, at("external", "record"))
                else:
                    earlier_entries(plan.record, plan.shown_file)
        except InputError as error:
            yield from error.problems


def _unwritable(file: Path, project: Path) -> str | None:
    # These never raise.
    folder = next(parent for parent in file.parents if os.path.lexists(parent))
    if os.path.isdir(file):  # noqa: PTH112
        return "it is a folder"
    if not os.path.isdir(folder):  # noqa: PTH112
        return f"{folder.name} is not a folder"
    return None if folder.resolve().is_relative_to(project.resolve()) else "a link leads it out of the project"

"""The policy that is in force is the working tree's, as it is now."""

from dataclasses import replace
from pathlib import Path

from envclone.load.project import load_settings
from envclone.model.definition import Definition
from envclone.model.errors import InputError, Problem
from envclone.model.origin import Origin
from envclone.model.settings import Settings

OF_THE_COMMIT = ("allow", "grant")
"""These say what a commit's own services need."""


def current_settings(project: Path) -> Settings:
    problems: list[Problem] = []
    settings = load_settings(project, problems)
    if problems:
        raise InputError(*problems)
    return settings


def under_working_policy(definition: Definition) -> Definition:
    """For a project that was read from a commit."""
    own, working = definition.settings, current_settings(definition.project)
    kept = {key: getattr(own.policy, key) for key in OF_THE_COMMIT}
    never = tuple(dict.fromkeys((*working.policy.never, *own.policy.never)))
    policy = working.policy.model_copy(
        update=kept | {"never": never, "sealed": working.policy.sealed or own.policy.sealed}
    )
    moved = {keys: line for keys, line in working.origin.lines.items() if _is_of_working_tree(keys)}
    origin = Origin(own.origin.file or working.origin.file, {**own.origin.lines, **moved})
    # A commit chooses no cluster, and no command to load images with.
    return replace(
        definition,
        settings=own.model_copy(update={"policy": policy, "kubernetes": working.kubernetes}).written_at(origin),
    )


def _is_of_working_tree(keys: tuple[str | int, ...]) -> bool:
    return keys[:1] == ("kubernetes",) or (len(keys) > 1 and keys[0] == "policy" and keys[1] not in OF_THE_COMMIT)

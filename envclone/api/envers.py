"""A sound project at the versions that are asked for."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from envclone.api.reading import plan_trials, sound_project
from envclone.api.versions import Versions
from envclone.graph.system import System
from envclone.model.enver import plain_name
from envclone.model.errors import InputError, Problem

if TYPE_CHECKING:
    from envclone.trials.planning import TrialPlan

Replacements = str | Iterable[str] | Mapping[str, str]
"""SERVICE@REF, several of those, or the refs by service."""


def system_at(
    root: Path, *, at: str | None = None, with_: Mapping[str, str] = MappingProxyType({}), runtime: str | None = None
) -> System:
    """`at` reads the whole project from that commit, and `with_` maps services to refs. Raises InputError."""
    return sound_project(root, runtime=runtime, versions=Versions(at, with_))[0]


def system_for(
    root: Path,
    runtime: str | None,
    with_: Replacements,
    like: str | None = None,
    warn: Callable[[Problem], None] = lambda warning: None,
) -> System:
    """As the options `--with` and `--like` ask. `warn` is told what cannot be rebuilt."""
    replaced = replacing(with_).replaced
    if like is None:
        return system_at(root, with_=replaced, runtime=runtime)
    if replaced:
        raise InputError("--like takes every version from the trial, so it cannot go with --with")
    from envclone.api.rebuilding import system_like

    return system_like(root, like, runtime, warn)


def plans_at(system: System, experiments: Iterable[Path]) -> list["TrialPlan"]:
    """A path that is relative, or in the working project, means that file of the system's commit."""
    root, project = system.definition.root, system.definition.project
    paths = [
        root / (path.relative_to(project) if path.is_relative_to(project) and not path.is_relative_to(root) else path)
        for path in experiments
    ]
    plans, problems = plan_trials(system, paths)
    if problems:
        raise InputError(*problems)
    return plans


def unused_replacements(system: System, part: System) -> list[Problem]:
    """Warnings of what `--with` names and a trial lacks. It is refused if it runs another version instead."""
    warnings = []
    for service, ref in system.definition.choices.replaced.items():
        if service in part.contracts:
            continue
        lacks = f"--with {service}@{ref} is not in this experiment's clone"
        if others := sorted(name for name in part.contracts if plain_name(name) == service):
            raise InputError(Problem("unused-with", f"{lacks}, whose contracts pin {', '.join(others)}"))
        warnings.append(Problem("unused-with", f"{lacks}, so the verdict says nothing of it"))
    return warnings


def replacing(written: Replacements) -> Versions:
    if isinstance(written, Mapping):
        written = [f"{service}@{ref}" for service, ref in written.items()]
    refs: dict[str, str] = {}
    for text in [written] if isinstance(written, str) else written:
        service, _, ref = text.partition("@")
        if not service or not ref:
            raise InputError(Problem("invalid-value", f"--with {text!r}: write SERVICE@REF, as in stock@main"))
        if refs.setdefault(service, ref) != ref:
            message = f"--with names {service!r} at both {refs[service]} and {ref}; for two versions, pin a consumer"
            raise InputError(Problem("invalid-value", f"{message} with `ref:`"))
    return Versions(replaced=refs)

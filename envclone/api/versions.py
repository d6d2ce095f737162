"""A project's definition, with each service at its version."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from envclone.api.safeguards.governing import under_working_policy
from envclone.ledger.home import Home
from envclone.load.project import load_definition
from envclone.model.contract import Contract
from envclone.model.definition import Definition
from envclone.model.errors import Problem


@dataclass(frozen=True)
class Versions:
    at: str | None = None
    """The commit to read the whole project from. Default: the working tree."""
    replaced: Mapping[str, str] = field(default_factory=dict)
    commits: Mapping[str, str] = field(default_factory=dict)
    """What refs stood for in a clone that is being rebuilt."""
    rebuilt: Collection[str] = ()
    """The envers of that clone."""
    checkout: Path | None = None
    """The working project, if the folder that is read is a copy of it that git does not know."""
    landing: frozenset[str] = frozenset()
    """The branches to take as having the project's files, which they will once its changes are merged."""
    lent: Callable[[Path], Path] = Path
    """Finds the files, such as a .env, that a copy of the working project lacks."""


def load_versions(root: Path, runtime: str | None, versions: Versions) -> tuple[Definition, list[Problem]]:
    if versions.at is None:
        definition, problems = load_definition(root, runtime, versions.lent)
        if not definition.contracts or not (versions.replaced or any(map(_has_ref, definition.contracts.values()))):
            return definition, problems
    # Not at the top, where a project with no refs would pay for them.
    from envclone.load.envers.repositories import Repositories
    from envclone.load.envers.resolving import Resolver
    from envclone.load.envers.tags import tag_problems
    from envclone.load.envers.taking import load_commit

    home = Home.of_user()
    home.create()
    repositories = Repositories(versions.checkout or root, home.trees, home.mirrors, versions.commits)
    if versions.at is not None:
        definition, problems = load_commit(repositories.at(None, versions.at), runtime)
        missing = f"there is no project in {root} at {versions.at}; commit its files first"
        problems = [replace(p, message=missing) if p.code == "no-contracts" and not p.file else p for p in problems]
        if not definition.contracts:
            return definition, problems
        definition = under_working_policy(definition)
    resolver = Resolver(definition, repositories, versions.replaced, versions.rebuilt, versions.landing)
    definition = resolver.resolve()
    # In a clone that is rebuilt, every ref stands for a recorded commit.
    untagged = () if versions.rebuilt else tag_problems(definition, resolver.unsettled_pins)
    return definition, [*problems, *resolver.problems, *untagged]


def _has_ref(contract: Contract) -> bool:
    return bool(contract.source and contract.source.is_elsewhere) or any(use.ref for use in contract.consumes.values())

"""Which services differ from those of an earlier commit. Where that cannot be told, a service counts as changed."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path

from envclone.api.earlier import Earlier, project_at
from envclone.api.ingredients import builders_of, ingredients
from envclone.graph.clouds import HOOK_FOLDERS
from envclone.graph.schemas import Schemas
from envclone.graph.system import System
from envclone.load.commits import find_commit
from envclone.load.differences import changed_files, linked_files
from envclone.model.errors import Location

COMMON_FILES = ("envclone.yaml", "envclone.yml", *HOOK_FOLDERS)
"""What every service may depend on."""


@dataclass(frozen=True)
class Changes:
    """Every path is absolute, and in the working project, wherever the system was read from."""

    files: tuple[Path, ...] = ()
    services: Mapping[str, str] = field(default_factory=dict)
    """Each that changed, with the first thing found to differ."""
    forsaken: frozenset[str] = frozenset()
    """Those that have lost a consumer, which may therefore have left their constellation."""
    unclaimed: tuple[Path, ...] = ()
    """The changed files that no service is known to be made from, unless it is made from the whole project."""
    links: Mapping[Path, Path] = field(default_factory=dict)

    def within(self, places: Iterable[Path]) -> list[Path]:
        """The changed files at or under these places, or wherever a link among them leads."""
        reached = set(places)
        reached |= {Path(os.path.realpath(place)) for place in reached}
        while more := {to for link, to in self.links.items() if _overlaps(link, reached)} - reached:
            reached |= more
        return [file for file in self.files if _overlaps(file, reached)]


def _overlaps(path: Path, places: set[Path]) -> bool:
    """A submodule or a link is one path to git, so a place may also be inside of it."""
    return not places.isdisjoint((path, *path.parents)) or any(place.is_relative_to(path) for place in places)


def changed_services(system: System, repository: Path, base: str, head: str | None) -> set[str]:
    """`system` is the project as it is at `head`, or with None in the working tree."""
    return set(find_changes(system, repository, base, head).services)


def find_changes(
    system: System, repository: Path, base: str, head: str | None, ignored: Collection[Path] = ()
) -> Changes:
    start = find_commit(repository, base)
    files = changed_files(start.repository, start.hash, head and find_commit(repository, head).hash)
    if not (files := [file for file in files if file not in ignored]):
        return Changes()
    changes = Changes(tuple(files), links=linked_files(start.repository))
    definition, project = system.definition, system.definition.project
    common = changes.within(project / name for name in COMMON_FILES)
    compose_files = definition.compose.files if definition.compose else ()
    claimed = {*common, *(map(definition.at.in_working_tree, compose_files) if definition.at else compose_files)}
    services: dict[str, str] = {}
    sharers: dict[Path, list[str]] = {}
    for name, contract in system.contracts.items():
        places = ingredients(contract, system)
        if own := changes.within(places) or common:
            services[name] = f"{os.path.relpath(own[0], project)} changed"
            if own is not common:
                sharers.setdefault(own[0], []).append(name)
        claimed.update(changes.within(place for place in places if not project.is_relative_to(place)))
    for names in sharers.values():
        for name in names if len(names) > 1 else ():
            services[name] += f", and {len(names)} services share it or a folder that holds it, such as source.root"
    schemas = Schemas(system)
    with project_at(system, start.hash) as earlier:
        for name in system.contracts.keys() - services.keys():
            if difference := _difference(name, schemas, earlier):
                services[name] = difference
        kept = {(link.consumer, link.callee, system.reads_messages(link)) for link in system.links}
        before = earlier.schemas.system
        lost = (link for link in before.links if (link.consumer, link.callee, before.reads_messages(link)) not in kept)
        forsaken = frozenset(link.producer for link in lost)
        # A Compose file does not say who used a service.
        if gone := [name for name, old in before.contracts.items() if old.compose and name not in system.contracts]:
            services = dict.fromkeys(system.contracts, f"{min(gone)} is no longer a service") | services
    _add_those_built_upon(services, system)
    unclaimed = tuple(file for file in files if file not in claimed)
    return replace(changes, services=dict(sorted(services.items())), forsaken=forsaken, unclaimed=unclaimed)


def _difference(name: str, schemas: Schemas, earlier: Earlier) -> str | None:
    """What the names of files cannot show: included Compose files, variables, `like`, and a schema's references."""
    now, then = schemas.system, earlier.schemas.system
    if earlier.doubts:
        return "the base cannot be read"
    if name not in then.contracts:
        return "it is new"
    new, old = now.contracts[name], then.contracts[name]
    if _pinned_commit(name, now) != _pinned_commit(name, then):
        return "it is pinned to another commit"
    if _placeless(new.compose, now.definition.root_of(name)) != _placeless(old.compose, then.definition.root_of(name)):
        return "its Compose entry or its variables changed"
    if new.model_dump() != old.model_dump() or now.in_container(name) != then.in_container(name):
        return "its settings changed"
    if _fingerprints(name, schemas) != _fingerprints(name, earlier.schemas):
        return "a schema of it changed"
    return None


def _pinned_commit(service: str, system: System) -> str | None:
    enver = system.definition.envers.get(service)
    return enver.commit if enver and enver != system.definition.at else None


def _fingerprints(service: str, schemas: Schemas) -> list[object]:
    return [schemas.fingerprint(named) for named in schemas if named.service == service]


def _placeless(value: object, root: Path) -> object:
    """Equal for what is written alike, whatever its line and whichever folder holds the project."""
    if isinstance(value, Location):
        return None
    if is_dataclass(value):
        return [_placeless(getattr(value, part.name), root) for part in fields(value) if part.compare]
    if isinstance(value, Mapping):
        return {key: _placeless(part, root) for key, part in value.items()}
    if isinstance(value, tuple):
        return [_placeless(part, root) for part in value]
    if isinstance(value, Path | str):
        # A path may leave the project and stay in the repository, which is then at another place too.
        for steps, folder in enumerate((root, *root.parents[:-1])):
            if str(value) == str(folder) or str(value).startswith(f"{folder}/"):
                return steps, str(value).removeprefix(str(folder))
    return value


def _add_those_built_upon(services: dict[str, str], system: System) -> None:
    builders = {name: builders_of(contract, system) for name, contract in system.contracts.items()}
    while more := {
        name: f"its image comes from {min(changed)}"
        for name, used in builders.items()
        if name not in services and (changed := used & services.keys())
    }:
        services |= more

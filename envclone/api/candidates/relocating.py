"""A patched candidate's plan, in which only what the patch touches comes from its copy.

All else then equals the plan of the system as it is. So a clone can keep it, and its build and setup are cached.
"""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

from envclone.api.candidates.tree import Copy
from envclone.graph.plan import Plan, ServicePlan, SourcePlan
from envclone.model.container import Build, Mount
from envclone.model.enver import Enver
from envclone.model.errors import Location

Value = TypeVar("Value")


def parts(value: object) -> Iterator[object]:
    """It, and all that it holds at any depth."""
    yield value
    if dataclasses.is_dataclass(value):
        inner: Any = (getattr(value, field.name) for field in dataclasses.fields(value))
    elif isinstance(value, Mapping):
        inner = value.items()
    elif isinstance(value, set | frozenset):
        inner = sorted(value, key=repr)
    else:
        inner = value if isinstance(value, tuple | list) else ()
    for each in inner:
        yield from parts(each)


def binds_of(value: object) -> set[Path]:
    return {Path(p.source) for p in parts(value) if isinstance(p, Mount) and p.kind == "bind" and p.source}


def folders_of(build: Build) -> list[Path]:
    return [path for path in (build.context, *build.contexts.values()) if isinstance(path, Path)]


def places_of(plan: Plan) -> set[Path]:
    """The files and folders that its clone reads."""
    builds = [part for part in parts(plan) if isinstance(part, Build)]
    sources = {s.source.root for s in plan.services if s.source and s.on_host}
    bare = [replace(service, source=None, enver=None) for service in plan.services]
    others = {part for part in parts((bare, plan.resources, plan.cloud and plan.cloud.hooks)) if isinstance(part, Path)}
    return sources | others | binds_of(plan) | set(filter(None, map(_dockerfile, builds)))


def in_working_tree(plan: Plan, copy: Copy) -> Plan:
    def move(value: object) -> object:
        if isinstance(value, Path):
            return copy.original(value)
        return value.replace(f"{copy.folder}/", "/") if isinstance(value, str) else None

    return _mapped(plan, move)


def with_touched_from(plan: Plan, copy: Copy, touched: Collection[Path], labels: Mapping[str, str]) -> Plan:
    """`labels` are for the builds that are the candidate's own."""
    above = {folder for path in touched for folder in (path, *path.parents)}

    def placed(path: Path) -> Path:
        return copy.of(path) if path.is_absolute() and (path in above or path.resolve() in above) else path

    def move(value: object) -> object:
        if isinstance(value, Enver | SourcePlan):
            return value
        if isinstance(value, Mount) and value.kind == "bind" and value.source:
            return replace(value, source=str(placed(Path(value.source))))
        if isinstance(value, Build) and above.intersection((*folders_of(value), _dockerfile(value))):
            moved = replace(value, contexts=_mapped(value.contexts, move), labels={**value.labels, **labels})
            file, context = _dockerfile(value), value.context
            if file and isinstance(context, Path):
                name = value.dockerfile if file.is_relative_to(context) else str(placed(file))
                moved = replace(moved, context=placed(context), dockerfile=name)
            return moved
        return placed(value) if isinstance(value, Path) else None

    def service_moved(service: ServicePlan) -> ServicePlan:
        moved, source = _mapped(service, move), service.source
        if source is None or not service.on_host or placed(source.root) == source.root:
            return moved
        project, root, folder = map(copy.of, (source.project, source.root, source.folder))
        setup = tuple(replace(step, folder=step.folder and copy.of(step.folder)) for step in service.setup)
        return replace(moved, source=SourcePlan(project, root, folder, source.carry), setup=setup)

    cloud = _mapped(plan.cloud, move) if plan.cloud and above.intersection(plan.cloud.hooks) else plan.cloud
    services = tuple(map(service_moved, plan.services))
    return replace(plan, services=services, resources=_mapped(plan.resources, move), cloud=cloud)


def with_changes_marked(plan: Plan, stated: Plan) -> Plan:
    """What a candidate changes is never kept between trials: nobody has said that its version holds no state."""

    def bare(service: ServicePlan) -> ServicePlan:
        return _mapped(service, lambda value: Location("") if isinstance(value, Location) else None)

    known = {service.name: service for service in stated.services}

    def marked(service: ServicePlan) -> ServicePlan:
        if (same := known.get(service.name)) and (service == same or bare(service) == bare(same)):
            return same
        return replace(service, stateless=False, is_throwaway=service.enver is None)

    return replace(plan, services=tuple(map(marked, plan.services)))


def _dockerfile(build: Build) -> Path | None:
    if not isinstance(build.context, Path):
        return None
    path = build.context / (build.dockerfile or "Dockerfile")
    return path.resolve() if ".." in path.parts else path


def _mapped(value: Value, move: Callable[[object], object]) -> Value:
    """With each part replaced by what `move` gives for it, unless that is None."""
    part: Any = value
    if (moved := move(part)) is not None:
        part = moved
    elif dataclasses.is_dataclass(part) and not isinstance(part, type):
        part = replace(
            part, **{each.name: _mapped(getattr(part, each.name), move) for each in dataclasses.fields(part)}
        )
    elif isinstance(part, Mapping):
        part = {key: _mapped(each, move) for key, each in part.items()}
    elif type(part) in (tuple, list):
        part = type(part)(_mapped(each, move) for each in part)
    return cast(Value, part)

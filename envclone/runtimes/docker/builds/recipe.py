"""A service's `build`, with its files found and read."""

import graphlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from envclone.model.container import Build, Container, named_service
from envclone.model.errors import InputError, Problem
from envclone.runtimes.containers.references import familiar
from envclone.runtimes.docker.builds.context import Context
from envclone.runtimes.docker.builds.dockerfile import Dockerfile
from envclone.runtimes.docker.builds.ignore import IgnoreRules
from envclone.runtimes.docker.builds.platforms import automatic_arguments
from envclone.runtimes.docker.images import builders

IMAGE = "docker-image://"


@dataclass(frozen=True)
class Recipe:
    build: Build
    context: Context
    dockerfile: Dockerfile
    file: Path | None = None
    """Where the Dockerfile is, unless it is inline."""
    platform: str | None = None
    # These three say what names in the Dockerfile stand for.
    services: Mapping[str, str] = field(default_factory=dict)
    folders: Mapping[str, Context] = field(default_factory=dict)
    images: Mapping[str, str] = field(default_factory=dict)
    addresses: Mapping[str, str] = field(default_factory=dict)
    """Additional contexts that only BuildKit can read."""


def read_recipe(service: str, build: Build, containers: Mapping[str, Container], native: str | None = None) -> Recipe:
    """Its contexts must be on this machine by now. `native` is the engine's platform. Raises InputError."""
    try:
        return _read(service, build, containers, native)
    except ValueError as error:
        raise InputError(Problem(InputError.code, f"{service}: {error}", containers[service].at("build"))) from None


def circles(recipes: Mapping[str, Recipe], containers: Mapping[str, Container]) -> Iterator[Problem]:
    try:
        graphlib.TopologicalSorter({name: recipe.services.values() for name, recipe in recipes.items()}).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        message = f"these builds start from each other: {' -> '.join(circle)}"
        yield Problem(InputError.code, message, containers[circle[0]].at("build"))


def _read(service: str, build: Build, containers: Mapping[str, Container], native: str | None) -> Recipe:
    folder = _folder(build.context, "the build context")
    file = None if build.inline is not None else _dockerfile_path(folder, build.dockerfile)
    platform = containers[service].platform
    automatic = automatic_arguments(native, platform) | {"TARGETSTAGE": build.target or "default"}
    dockerfile = Dockerfile(_text(file) if file else build.inline or "", build.args, build.target, automatic)
    for secret in build.secrets:
        if secret.file and not os.access(secret.file, os.R_OK):
            raise ValueError(f"cannot read {secret.file}, the file of the build secret {secret.name!r}")
    built = builders({name: container for name, container in containers.items() if name != service})
    contexts = {familiar(name): source for name, source in build.contexts.items()}
    services, folders, images, addresses = {}, {}, {}, {}
    names = [reference.name for reference in dockerfile.references]
    for name in (*names, *(name for name in build.contexts if name in dockerfile.stage_names)):
        source = contexts.get(familiar(name), IMAGE + name)
        if isinstance(source, Path):
            folders[name] = _context(_folder(source, f"the additional context {name!r}"), None)
        elif (other := named_service(source)) is not None:
            services[name] = _builder(other, name, containers)
        elif not source.startswith(IMAGE):
            addresses[name] = source
        elif (builder := built.get(familiar(image := source.removeprefix(IMAGE)))) and not _is_own(
            image, service, containers
        ):
            services[name] = builder
        else:
            images[name] = image
    context = _context(folder, file)
    return Recipe(build, context, dockerfile, file, platform, services, folders, images, addresses)


def _is_own(image: str, service: str, containers: Mapping[str, Container]) -> bool:
    """A build may start from the published image whose name it takes."""
    return familiar(image) in builders({service: containers[service]})


def _builder(wanted: str, name: str, containers: Mapping[str, Container]) -> str:
    if wanted in containers and containers[wanted].build:
        return wanted
    choices = ", ".join(sorted(service for service, container in containers.items() if container.build))
    raise ValueError(
        f"the additional context {name!r} is the service {wanted!r}, which this clone does not build; "
        f"choose from: {choices}"
    )


def _folder(path: Path | str, role: str) -> Path:
    if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where access is denied.
        raise ValueError(f"{role}, {path}, is not a folder")
    return Path(path)


def _dockerfile_path(folder: Path, name: str | None) -> Path:
    file = folder / (name or "Dockerfile")
    lower = folder / "dockerfile"
    return lower if file == folder / "Dockerfile" and not os.path.lexists(file) and os.path.lexists(lower) else file


def _context(folder: Path, dockerfile: Path | None) -> Context:
    for file in (*([Path(f"{dockerfile}.dockerignore")] if dockerfile else []), folder / ".dockerignore"):
        if os.path.isfile(file):  # noqa: PTH113
            text = _text(file)
            try:
                IgnoreRules(text)
            except ValueError as error:
                raise ValueError(f"in {file}, {error}") from None
            return Context(folder, text)
    return Context(folder, "")


def _text(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError as error:
        raise ValueError(f"cannot read {file}: {error.strerror}") from None

"""The files and folders that a service is made from."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from envclone.graph.containers import container_of
from envclone.graph.system import System
from envclone.load.layout import file_and_fragment
from envclone.model.container import Build
from envclone.model.contract import Contract
from envclone.model.references import PYTHON_MODEL


def ingredients(contract: Contract, system: System) -> set[Path]:
    """In the working tree. Not its Compose file, which it shares with others, nor what its schemas refer to."""
    root = system.definition.root_of(contract.service)
    paths = {Path(os.path.normpath(root / path)) for path in _written(contract, system, root)}
    if (enver := system.definition.envers.get(contract.service)) is None:
        return paths
    # A pinned branch may be the very one that has changed. A tag or another repository cannot be.
    is_apart = enver.repository or (enver.is_tag and enver != system.definition.at)
    return set() if is_apart else set(map(enver.in_working_tree, paths))


def _written(contract: Contract, system: System, root: Path) -> Iterator[Path | str]:
    is_container = system.in_container(contract.service)
    if contract.is_written:
        yield contract.origin.file
    if contract.source and not contract.source.is_empty:
        yield from contract.source.folders(root)
    elif contract.source is None and contract.run and not is_container and not contract.stack:
        context = contract.compose and contract.compose.build and contract.compose.build.context
        folder = root / (contract.run.build or context or ".")
        yield folder if folder.is_dir() else root
    if contract.stack:
        yield contract.stack.path
    if contract.external and contract.external.replay:
        yield contract.external.replay
    schemas = [product.schema_file for product in contract.provides.values()]
    schemas += [name for use in contract.consumes.values() for name in (use.expects, use.sends)]
    yield from (file_and_fragment(name, root)[0] for name in schemas if name and not PYTHON_MODEL.fullmatch(name))
    yield from (product.seed for product in contract.provides.values() if product.seed)
    if is_container:
        container = container_of(contract, system, {})
        yield from (mount.source for mount in container.mounts if mount.kind == "bind" and mount.source)
        yield from (payload.file for payload in container.payloads if payload.file)
        yield from _of_build(container.build) if container.build else ()


def _of_build(build: Build) -> Iterator[Path]:
    yield from (
        path for path in (build.context, _dockerfile(build), *build.contexts.values()) if isinstance(path, Path)
    )
    yield from (secret.file for secret in build.secrets if secret.file)


def _dockerfile(build: Build) -> Path | None:
    return build.context / (build.dockerfile or "Dockerfile") if isinstance(build.context, Path) else None


def builders_of(contract: Contract, system: System) -> set[str]:
    """The Compose services that build its image, or one that its own build may start from."""
    compose = system.definition.compose
    if not compose or not system.in_container(contract.service):
        return set()
    container = container_of(contract, system, {})
    mentions = [container.image or ""]
    if build := container.build:
        mentions += [build.inline or "", *build.args.values(), *map(str, build.contexts.values())]
        with suppress(OSError):
            mentions += [path.read_text(errors="replace")] if (path := _dockerfile(build)) else []
    text = "\n".join(mentions)
    return {
        name
        for name, other in compose.services.items()
        if other.build and name != contract.service
        if f"service:{name}" in text
        or any(tag and tag.removesuffix(":latest") in text for tag in (other.image, *other.build.tags))
    }

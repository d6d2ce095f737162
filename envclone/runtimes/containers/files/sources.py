"""Which of the user's files a clone gets a copy of. Sources that lie in one another share one copy."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from envclone.model.container import Container, Mount, Payload
from envclone.model.system_paths import is_special, is_system_path
from envclone.runtimes.docker.endpoint import SYSTEM_SOCKET


def mounts_of(container: Container) -> Iterator[Mount]:
    """With the secrets and configs that are no more than a file of the user's, which Compose binds."""
    yield from container.mounts
    for payload in filter(is_plain_file, container.payloads):
        yield Mount("bind", str(payload.file), payload.target, read_only=True, location=payload.location)
    if container.options.get("use_api_socket"):
        yield Mount("bind", str(SYSTEM_SOCKET), str(SYSTEM_SOCKET))


def is_plain_file(payload: Payload) -> bool:
    return payload.file is not None and (payload.uid, payload.gid, payload.mode) == (None, None, None)


def real_source(mount: Mount) -> Path:
    return Path(os.path.realpath(mount.source or ""))


def exists(path: Path) -> bool:
    """What the user may not look at counts as there, since the engine may."""
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path raises where the user may not look)


def is_of_the_system(mount: Mount, project: Path) -> bool:
    """Whether it is something that a copy could not stand in for."""
    source = real_source(mount)
    if is_special(source):
        return True
    is_projects = source.is_relative_to(os.path.realpath(project))
    return not is_projects and any(map(is_system_path, (source, Path(mount.source or ""))))


@dataclass(frozen=True)
class Copy:
    root: Path
    is_file: bool
    missing: tuple[Path, ...]
    """Sources in it that do not exist, which become empty folders."""
    hidden: tuple[Path, ...]
    """Folders in it that no container sees, such as a node_modules under an anonymous volume."""
    may_be_bound: bool
    """Whether the engine can use it from the clone's folder."""
    is_written: bool


def plan_copies(containers: Mapping[str, Container], project: Path, *, is_local: bool) -> list[Copy]:
    """`is_local` says that containers can mount this machine's files."""
    binds = [
        (container, mount, real_source(mount))
        for container in containers.values()
        for mount in mounts_of(container)
        if mount.kind == "bind" and not is_of_the_system(mount, project)
    ]
    missing = {source for _, _, source in binds if not exists(source)}
    # To relabel files for SELinux is to change them.
    relabelled = {source for _, mount, source in binds if mount.options.get("selinux")}
    wanted = relabelled | {
        source
        for _, mount, source in binds
        if not (mount.read_only and is_local) or any(path.is_relative_to(source) for path in missing)
    }
    covered = {path for container, mount, source in binds for path in _covered(container, mount, source)}
    hidden = [
        path
        for path in covered
        if all(
            path in _covered(container, mount, source)
            for container, mount, source in binds
            if path.is_relative_to(source) or source.is_relative_to(path)
        )
    ]
    return [
        Copy(
            root,
            is_file(root),
            _under(root, missing),
            _under(root, hidden),
            is_local and root not in relabelled,
            any(source.is_relative_to(root) and not mount.read_only for _, mount, source in binds),
        )
        for root in sorted(wanted)
        if wanted.isdisjoint(root.parents)
    ]


def _covered(container: Container, bind: Mount, source: Path) -> list[Path]:
    targets = (PurePosixPath(mount.target) for mount in container.mounts if mount.kind == "volume")
    return [
        source / target.relative_to(bind.target) for target in targets if PurePosixPath(bind.target) in target.parents
    ]


def _under(root: Path, paths: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(sorted(path for path in paths if path.is_relative_to(root)))

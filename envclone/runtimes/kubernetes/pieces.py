"""What each replica mounts, and which replicas must therefore share a node. It reads only the sizes of files."""

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from envclone.model.container import Container, Mount, Payload
from envclone.runtimes.containers.files import packing, saved, sources
from envclone.runtimes.containers.files.sources import Copy
from envclone.runtimes.kubernetes.needs import PODS_AT_A_DEPOT

LARGEST_FILE = 700_000
"""That goes in a ConfigMap or a Secret."""


@dataclass(frozen=True)
class Use:
    """A mount of a piece: a volume, a copy of the user's files, or a secret that is too large or has an owner."""

    key: str
    """The piece's, as in a state folder."""
    mount: Mount
    part: PurePath
    copy: Copy | None = None
    payload: Payload | None = None


def mounts_of(container: Container, image_volumes: Sequence[str] = ()) -> list[Mount]:
    implied = (Mount("volume", None, target) for target in image_volumes if target.startswith("/"))
    taken = {posixpath.normpath(payload.target) for payload in container.payloads}
    by_target = {posixpath.normpath(mount.target): mount for mount in (*implied, *container.mounts)}
    return [mount for target, mount in by_target.items() if target not in taken]


def small_files(container: Container, copies: Sequence[Copy]) -> Iterator[Payload]:
    """Single files that nothing changes. They need no depot, and so tie no pod to a node."""
    yield from (payload for payload in container.payloads if _is_small(payload))
    for mount in mounts_of(container):
        if as_payload := _small_bind(mount, copies):
            yield as_payload


def uses(
    service: str, number: int, container: Container, copies: Sequence[Copy], project: Path, image_volumes: Sequence[str]
) -> Iterator[Use]:
    for mount in mounts_of(container, image_volumes):
        if mount.kind == "volume":
            key = saved.named_key(mount.source) if mount.source else saved.anonymous_key(service, number, mount.target)
            yield Use(key, mount, PurePath(mount.options.get("subpath") or ""))
        elif mount.kind == "bind" and (copy := _copy_of(mount, copies)) and not _small_bind(mount, copies):
            part = packing.part_of(copy) / sources.real_source(mount).relative_to(copy.root)
            yield Use(saved.copy_key(copy.root, project), mount, part, copy)
    for payload in (payload for payload in container.payloads if not _is_small(payload)):
        mount = Mount("bind", None, payload.target, read_only=True)
        yield Use(f"the file of {service} at {payload.target}", mount, PurePath("file"), payload=payload)


def depots_of(containers: Mapping[str, Container], copies: Sequence[Copy], project: Path) -> dict[str, int]:
    """A depot's number for each service. Those that share a piece share one, which is filled up with others."""
    groups: list[tuple[set[str], list[str]]] = []
    for service, container in containers.items():
        keys = {use.key for use in uses(service, 1, container, copies, project, ())}
        joined = [group for group in groups if group[0] & keys]
        groups = [group for group in groups if group not in joined]
        groups.append((keys.union(*(group[0] for group in joined)), [*(s for _, g in joined for s in g), service]))
    numbers, number, taken = dict[str, int](), 1, 0
    # Those with no piece come last. They need one only if their image has a volume.
    for _, services in sorted(groups, key=lambda group: not group[0]):
        pods = sum(containers[service].replicas for service in services)
        number, taken = (number + 1, pods) if taken and taken + pods > PODS_AT_A_DEPOT else (number, taken + pods)
        numbers |= dict.fromkeys(services, number)
    return numbers


def _copy_of(mount: Mount, copies: Sequence[Copy]) -> Copy | None:
    return next((copy for copy in copies if sources.real_source(mount).is_relative_to(copy.root)), None)


def _small_bind(mount: Mount, copies: Sequence[Copy]) -> Payload | None:
    if mount.kind != "bind":
        return None
    source, copy = sources.real_source(mount), _copy_of(mount, copies)
    if copy is None:  # /dev/null, over a file of the image.
        return Payload(mount.target, mount.target, text="")
    if copy.is_written or not sources.is_file(source):
        return None
    # It belongs to root there, so the service's user needs what the owner had.
    mode = (own := source.stat().st_mode & 0o500) | own >> 3 | own >> 6
    payload = Payload(mount.target, mount.target, source, mode=mode, is_secret=True)
    return payload if _is_small(payload) else None


def _is_small(payload: Payload) -> bool:
    size = len(os.fsencode(payload.text or ""))
    with suppress(OSError):
        size = payload.file.stat().st_size if payload.file else size
    return size <= LARGEST_FILE and not payload.uid and not payload.gid

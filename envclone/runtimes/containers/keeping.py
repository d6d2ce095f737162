"""Which containers may go on running from one trial to the next."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from envclone.model.container import Container
from envclone.model.errors import Location
from envclone.runtimes.containers.files import sources


@dataclass(frozen=True)
class Makeup:
    """All that a service's containers were made from."""

    image_id: str
    settings: Container
    files: str


def makeup_of(container: Container, image_id: str, project: Path, state: Path) -> Makeup:
    """Blocks. A program reads its mounted code once, so the files count as much as the settings."""
    binds = (m for m in container.mounts if m.kind == "bind" and not sources.is_of_the_system(m, project))
    tops = [*map(sources.real_source, binds), *(p.file.resolve() for p in container.payloads if p.file)]
    stamps = hashlib.sha256()
    for path in chain(tops, *(_below(top, state) for top in tops)):
        with suppress(OSError):
            status = path.lstat()
            stamps.update(repr((path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
    settings = replace(
        container,
        location=Location(""),
        build=None,
        depends_on={},
        mounts=tuple(replace(mount, location=None) for mount in container.mounts),
        payloads=tuple(replace(payload, location=None) for payload in container.payloads),
    )
    return Makeup(image_id, settings, stamps.hexdigest())


def _below(top: Path, state: Path) -> list[Path]:
    found = []
    for folder, inner, files in os.walk(top):
        inner[:] = [name for name in inner if name != ".git" and Path(folder, name) != state]
        found += [Path(folder, name) for name in (*inner, *files)]
    return sorted(found)


def self_contained(wanted: set[str], containers: Mapping[str, Container]) -> set[str]:
    """Those that mount nothing that is put back, and share no namespace with one that goes."""
    binds = ((m, sources.real_source(m)) for c in containers.values() for m in c.mounts if m.kind == "bind")
    written = [source for mount, source in binds if not mount.read_only]

    def mounts_state(container: Container) -> bool:
        mounts = list(sources.mounts_of(container))
        seen = [sources.real_source(mount) for mount in mounts if mount.kind == "bind"]
        overlaps = any(a.is_relative_to(b) or b.is_relative_to(a) for a in seen for b in written)
        return overlaps or bool(container.volumes_from) or any(mount.kind == "volume" for mount in mounts)

    kept = {name for name in wanted if not mounts_state(containers[name])}
    pairs = [{name, host} for name, container in containers.items() for host in container.hosts]
    while parted := {name for pair in pairs if not pair <= kept for name in pair & kept}:
        kept -= parted
    return kept

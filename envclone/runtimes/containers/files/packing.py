"""The archive that fills a volume: with the user's files, a secret, or nothing."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePath

from envclone.model.container import Container, Mount, Payload
from envclone.model.errors import InputError, Problem
from envclone.runtimes.containers.files import archive, edits, saved
from envclone.runtimes.containers.files.archive import LONE_FILE, TOP
from envclone.runtimes.containers.files.sources import Copy, exists, real_source
from envclone.runtimes.protocol import StartError

PAYLOAD_MODE = 0o444


def part_of(copy: Copy) -> PurePath:
    """Where in its volume it is."""
    return PurePath(LONE_FILE) if copy.is_file else PurePath()


def of_copy(copy: Copy, home: Path, *, as_root: bool = False) -> Iterator[bytes]:
    """`home` is envclone's state folder, which is left out."""

    def entries() -> Iterator[bytes]:
        yield from archive.tree(copy.root, str(TOP / part_of(copy)), copy.hidden, home, as_root=as_root)
        yield from missing_folders(copy)

    return archive.finished(entries())


def merged(copy: Copy, kept: saved.SavedVolume, given: Mapping[str, str], *, as_root: bool = False) -> Iterator[bytes]:
    """Raises StartError if both the clone and the user have changed a file."""
    return edits.with_edits(kept, copy.root, str(TOP / part_of(copy)), given, as_root)


def check_state(state: Path, copies: Iterable[Copy], project: Path, home: Path) -> None:
    """Blocks. Raises InputError if it is damaged, or is at odds with the user's files."""
    index = saved.read_index(state)
    for copy in copies:
        if copy.is_written and (kept := index.get(saved.copy_key(copy.root, project))):
            try:
                with reading():
                    merged(copy, kept, edits.source_digests(copy, project, home))
            except StartError as error:
                raise InputError(Problem("bad-state", str(error))) from None


def open_folder() -> Iterator[bytes]:
    """An empty volume in which any user may write."""
    return archive.finished([archive.new_folder(TOP, 0o777)])


def of_payload(payload: Payload) -> Iterator[bytes]:
    owner = payload.uid or 0, payload.gid or 0
    return archive.finished([archive.new_file(f"{TOP}/{LONE_FILE}", content_of(payload), mode_of(payload), *owner)])


def content_of(payload: Payload) -> bytes:
    try:
        return payload.file.read_bytes() if payload.file else os.fsencode(payload.text or "")
    except OSError as error:
        raise StartError(f"could not get a copy of {payload.file}: {error.strerror}") from None


def mode_of(payload: Payload) -> int:
    return PAYLOAD_MODE if payload.mode is None else payload.mode


def require_sources(container: Container, stays: Callable[[Mount], bool] = lambda mount: False) -> None:
    """A mount that `stays` is the engine's to find."""
    for payload in container.payloads:
        if payload.file and not exists(payload.file):
            kind = "secret" if payload.is_secret else "config"
            raise StartError(f"needs the file {payload.file} for the {kind} {payload.name!r}, but it does not exist")
    for mount in container.mounts:
        is_needed = mount.kind == "bind" and not mount.options.get("create_host_path")
        if is_needed and not stays(mount) and not exists(real_source(mount)):
            raise StartError(f"mounts {mount.source}, which does not exist")


@contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except archive.UnreadableError as error:
        raise StartError(f"could not get a copy of {error}") from None


def missing_folders(copy: Copy) -> Iterator[bytes]:
    paths = {path for source in copy.missing for path in (source, *source.parents) if path.is_relative_to(copy.root)}
    for path in sorted(path for path in paths if not exists(path)):
        yield archive.new_folder(str(TOP / path.relative_to(copy.root)), 0o755)

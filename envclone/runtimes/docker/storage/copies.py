"""Making one copy: of a source of the user's, or of a secret or config."""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from envclone.ledger.home import CloneFolder
from envclone.model.container import Payload
from envclone.runtimes.docker.images import Image
from envclone.runtimes.docker.storage import archive, edits
from envclone.runtimes.docker.storage.saved import SavedVolume
from envclone.runtimes.docker.storage.sources import Copy, exists
from envclone.runtimes.docker.storage.volumes import TOP, WHOLE, EngineMount, Volumes, bind
from envclone.runtimes.protocol import StartError

LONE_FILE = "file"
FILES = "mounted"
PAYLOAD_MODE = 0o444


@dataclass(frozen=True)
class Stored:
    """Where a copy is: a file in the clone's folder, or a place in a volume."""

    path: PurePath
    volume: str | None = None
    given: Mapping[str, str] = field(default_factory=dict)
    """The digests of the user's source files in it, if containers may change them."""


@dataclass(frozen=True)
class Copier:
    """Its methods block."""

    volumes: Volumes
    folder: CloneFolder

    def mount(self, stored: Stored, part: PurePath, target: str, read_only: bool) -> EngineMount:
        if stored.volume is None:
            return bind(str(stored.path), target, read_only)
        return self.volumes.mount_part(stored.volume, stored.path / part, target, read_only)

    def copy(self, copy: Copy, project: Path, saved: SavedVolume | None, image: Image) -> Stored:
        key = f"copy-{copy.root.name[:20]}-{hashlib.sha256(os.fsencode(copy.root)).hexdigest()[:8]}"
        given = edits.source_digests(copy, project, self._state) if copy.is_written else {}
        if saved is None:
            return replace(self._copy(copy, key, image), given=given)
        with _reading():
            self.volumes.fill(volume := self.volumes.name(key), self._merged(copy, saved, given), image)
        return Stored(_part(copy), volume, given)

    def check(self, copy: Copy, project: Path, saved: SavedVolume) -> None:
        """Raises the StartError that `copy` would, if both the clone and the user have changed a file."""
        with _reading():
            self._merged(copy, saved, edits.source_digests(copy, project, self._state))

    def restore(self, volume: str, saved: SavedVolume, image: Image) -> Stored:
        with _reading():
            self.volumes.fill(volume, saved.chunks(), image)
        return Stored(WHOLE, volume)

    def remove_files(self, spared: Collection[str]) -> None:
        for file in (self.folder.path / FILES).glob("*"):
            if not any(source.endswith(f"/{FILES}/{file.name}") for source in spared):
                file.unlink()

    def _merged(self, copy: Copy, saved: SavedVolume, given: Mapping[str, str]) -> Iterator[bytes]:
        return edits.with_edits(saved, copy.root, str(TOP / _part(copy)), given, self.volumes.engine.is_rootless)

    def _copy(self, copy: Copy, key: str, image: Image) -> Stored:
        if copy.is_file and copy.may_be_bound:
            return self._copy_file(copy.root, key)
        volume = self.volumes.name(key)
        try:
            self.volumes.fill(volume, archive.finished(self._entries(copy)), image)
        except archive.UnreadableError as error:
            has_state = self._state.is_relative_to(copy.root)
            if not (error.is_forbidden and self.volumes.engine.endpoint.is_local) or copy.is_file or has_state:
                raise StartError(f"could not get a copy of {error}") from None
            self.volumes.fill_from_host(volume, copy.root, image)
            self.volumes.fill(volume, archive.finished(_missing_folders(copy)), image)
        return Stored(_part(copy), volume)

    def open_folder(self, volume: str, image: Image) -> Stored:
        """An empty volume in which any user may write."""
        self.volumes.fill(volume, archive.finished([archive.new_folder(TOP, 0o777)]), image)
        return Stored(WHOLE, volume)

    def payload(self, payload: Payload, key: str, image: Image) -> Stored:
        try:
            content = payload.file.read_bytes() if payload.file else os.fsencode(payload.text or "")
        except OSError as error:
            raise StartError(f"could not get a copy of {payload.file}: {error.strerror}") from None
        mode = PAYLOAD_MODE if payload.mode is None else payload.mode
        if self.volumes.engine.endpoint.is_local and payload.uid is None and payload.gid is None:
            return self.write(key, content, mode)
        # Only the engine can give a file to another user.
        entry = archive.new_file(f"{TOP}/{LONE_FILE}", content, mode, payload.uid or 0, payload.gid or 0)
        self.volumes.fill(volume := self.volumes.name(key), archive.finished([entry]), image)
        return Stored(PurePath(LONE_FILE), volume)

    def write(self, key: str, content: bytes, mode: int) -> Stored:
        file = self._file(key)
        file.write_bytes(content)
        file.chmod(mode)
        return Stored(file)

    def _copy_file(self, source: Path, key: str) -> Stored:
        file = self._file(key)
        try:
            shutil.copy2(source, file)
            status = source.stat()
        except OSError as error:
            raise StartError(f"could not get a copy of {source}: {error.strerror}") from None
        with suppress(OSError):
            os.chown(file, status.st_uid, status.st_gid)
        return Stored(file)

    def _file(self, key: str) -> Path:
        """Only files are bound from here. In a folder, a container could leave what the user cannot remove."""
        files = self.folder.path / FILES
        files.mkdir(mode=0o700, exist_ok=True)
        return files / f"{self.volumes.renewal}-{key}"

    @property
    def _state(self) -> Path:
        return self.folder.path.parent.parent.resolve()

    def _entries(self, copy: Copy) -> Iterator[bytes]:
        name = f"{TOP}/{LONE_FILE}" if copy.is_file else TOP
        # A rootless engine shows the user's files as root's, and may have no id for the user at all.
        yield from archive.tree(copy.root, name, copy.hidden, self._state, as_root=self.volumes.engine.is_rootless)
        yield from _missing_folders(copy)


def _part(copy: Copy) -> PurePath:
    return PurePath(LONE_FILE) if copy.is_file else WHOLE


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except archive.UnreadableError as error:
        raise StartError(f"could not get a copy of {error}") from None


def _missing_folders(copy: Copy) -> Iterator[bytes]:
    paths = {path for source in copy.missing for path in (source, *source.parents) if path.is_relative_to(copy.root)}
    for path in sorted(path for path in paths if not exists(path)):
        yield archive.new_folder(str(TOP / path.relative_to(copy.root)), 0o755)

"""Making one copy: of a source of the user's, or of a secret or config."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from envclone.ledger.home import CloneFolder
from envclone.model.container import Payload
from envclone.runtimes.docker.images import Image
from envclone.runtimes.docker.storage import archive
from envclone.runtimes.docker.storage.sources import Copy, exists
from envclone.runtimes.docker.storage.volumes import TOP, WHOLE, EngineMount, Volumes, bind
from envclone.runtimes.protocol import StartError

LONE_FILE = "file"
PAYLOAD_MODE = 0o444


@dataclass(frozen=True)
class Stored:
    """Where a copy is: a file in the clone's folder, or a place in a volume."""

    path: PurePath
    volume: str | None = None


@dataclass(frozen=True)
class Copier:
    """Its methods block."""

    volumes: Volumes
    folder: CloneFolder

    def mount(self, stored: Stored, part: PurePath, target: str, read_only: bool) -> EngineMount:
        if stored.volume is None:
            return bind(str(stored.path), target, read_only)
        return self.volumes.mount_part(stored.volume, stored.path / part, target, read_only)

    def copy(self, copy: Copy, image: Image) -> Stored:
        key = f"{copy.root.name[:20]}-{hashlib.sha256(os.fsencode(copy.root)).hexdigest()[:8]}"
        if copy.is_file and copy.may_be_bound:
            return self._copy_file(copy.root, key)
        volume = self.volumes.owner.name(f"copy-{key}")
        try:
            self.volumes.fill(volume, archive.finished(self._entries(copy)), image)
        except archive.UnreadableError as error:
            has_state = self._state.is_relative_to(copy.root)
            if not (error.is_forbidden and self.volumes.engine.endpoint.is_local) or copy.is_file or has_state:
                raise StartError(f"could not get a copy of {error}") from None
            self.volumes.fill_from_host(volume, copy.root, image)
            self.volumes.fill(volume, archive.finished(_missing_folders(copy)), image)
        return Stored(PurePath(LONE_FILE) if copy.is_file else WHOLE, volume)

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
        self.volumes.fill(volume := self.volumes.owner.name(key), archive.finished([entry]), image)
        return Stored(PurePath(LONE_FILE), volume)

    def write(self, key: str, content: bytes, mode: int) -> Stored:
        file = self._file(key)
        file.write_bytes(content)
        file.chmod(mode)
        return Stored(file)

    def _copy_file(self, source: Path, key: str) -> Stored:
        file = self._file(f"copy-{key}")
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
        files = self.folder.path / "mounted"
        files.mkdir(mode=0o700, exist_ok=True)
        return files / key

    @property
    def _state(self) -> Path:
        return self.folder.path.parent.parent.resolve()

    def _entries(self, copy: Copy) -> Iterator[bytes]:
        name = f"{TOP}/{LONE_FILE}" if copy.is_file else TOP
        # A rootless engine shows the user's files as root's, and may have no id for the user at all.
        yield from archive.tree(copy.root, name, copy.hidden, self._state, as_root=self.volumes.engine.is_rootless)
        yield from _missing_folders(copy)


def _missing_folders(copy: Copy) -> Iterator[bytes]:
    paths = {path for source in copy.missing for path in (source, *source.parents) if path.is_relative_to(copy.root)}
    for path in sorted(path for path in paths if not exists(path)):
        yield archive.new_folder(str(TOP / path.relative_to(copy.root)), 0o755)

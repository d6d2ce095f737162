"""Making one copy: of a source of the user's, or of a secret or config."""

import hashlib
import os
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from envclone.ledger.home import CloneFolder
from envclone.model.container import Payload
from envclone.runtimes.containers.files import archive, edits, packing
from envclone.runtimes.containers.files.archive import LONE_FILE
from envclone.runtimes.containers.files.saved import SavedVolume
from envclone.runtimes.containers.files.sources import Copy
from envclone.runtimes.containers.image import Image
from envclone.runtimes.docker.storage.volumes import WHOLE, EngineMount, Volumes, bind
from envclone.runtimes.protocol import StartError

FILES = "mounted"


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
        given = edits.source_digests(copy, project, self.folder.home) if copy.is_written else {}
        if saved is None:
            return replace(self._copy(copy, key, image), given=given)
        with packing.reading():
            merged = packing.merged(copy, saved, given, as_root=self.volumes.engine.is_rootless)
            self.volumes.fill(volume := self.volumes.name(key), merged, image)
        return Stored(packing.part_of(copy), volume, given)

    def restore(self, volume: str, saved: SavedVolume, image: Image) -> Stored:
        with packing.reading():
            self.volumes.fill(volume, saved.chunks(), image)
        return Stored(WHOLE, volume)

    def remove_files(self, spared: Collection[str]) -> None:
        for file in (self.folder.path / FILES).glob("*"):
            if not any(source.endswith(f"/{FILES}/{file.name}") for source in spared):
                file.unlink()

    def _copy(self, copy: Copy, key: str, image: Image) -> Stored:
        if copy.is_file and copy.may_be_bound:
            return self._copy_file(copy.root, key)
        volume = self.volumes.name(key)
        try:
            # A rootless engine shows the user's files as root's, and may have no id for the user at all.
            self.volumes.fill(
                volume, packing.of_copy(copy, self.folder.home, as_root=self.volumes.engine.is_rootless), image
            )
        except archive.UnreadableError as error:
            has_state = self.folder.home.is_relative_to(copy.root)
            if not (error.is_forbidden and self.volumes.engine.endpoint.is_local) or copy.is_file or has_state:
                raise StartError(f"could not get a copy of {error}") from None
            self.volumes.fill_from_host(volume, copy.root, image)
            self.volumes.fill(volume, archive.finished(packing.missing_folders(copy)), image)
        return Stored(packing.part_of(copy), volume)

    def open_folder(self, volume: str, image: Image) -> Stored:
        """An empty volume in which any user may write."""
        self.volumes.fill(volume, packing.open_folder(), image)
        return Stored(WHOLE, volume)

    def payload(self, payload: Payload, key: str, image: Image) -> Stored:
        content, mode = packing.content_of(payload), packing.mode_of(payload)
        if self.volumes.engine.endpoint.is_local and payload.uid is None and payload.gid is None:
            return self.write(key, content, mode)
        # Only the engine can give a file to another user.
        self.volumes.fill(volume := self.volumes.name(key), packing.of_payload(payload), image)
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

"""Copying a service's data folder, with its modes, times, links and holes."""

import errno
import fcntl
import os
import shutil
import stat
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

CHUNK = 4 << 20
FICLONE = 0x40049409
LONGEST_PID = 16


@dataclass
class DataCopier:
    """Its methods block, and raise OSError."""

    clone: Path | None = None
    """The folder of the clone that is being copied. Links into it become relative, so as to lead into each copy."""
    pids: Collection[int] = ()
    """That clone's processes. A server that finds its original alive in a pid file does not start."""
    is_abandoned: Callable[[], bool] = lambda: False
    _linked: dict[tuple[int, int], Path] = field(default_factory=dict)

    def copy(self, source: Path, target: Path) -> None:
        """A socket is left out: it is nothing without the process that listens."""
        self._go_on()
        found = source.lstat()
        if stat.S_ISLNK(found.st_mode):
            target.symlink_to(self._destination(source))
            return
        if stat.S_ISDIR(found.st_mode):
            target.mkdir(mode=0o700)
            for entry in source.iterdir():
                self.copy(entry, target / entry.name)
        elif stat.S_ISFIFO(found.st_mode):
            os.mkfifo(target)
        elif stat.S_ISREG(found.st_mode) and not self._is_pid_file(source):
            self._copy_file(source, target, found)
        else:
            return
        shutil.copystat(source, target)
        if os.geteuid() == 0 and found.st_uid != 0:
            os.chown(target, found.st_uid, found.st_gid)

    def _destination(self, link: Path) -> str:
        text = os.readlink(link)  # noqa: PTH115 (a Path would respell it)
        if self.clone and Path(text).is_absolute() and Path(os.path.normpath(text)).is_relative_to(self.clone):
            return os.path.relpath(text, link.parent)
        return text

    def _is_pid_file(self, path: Path) -> bool:
        if path.suffix != ".pid" or not self.pids:
            return False
        with path.open("rb") as file:
            first_line = file.readline(LONGEST_PID).strip()
        return first_line.isdigit() and int(first_line) in self.pids

    def _copy_file(self, source: Path, target: Path, found: os.stat_result) -> None:
        if found.st_nlink > 1 and (first := self._linked.setdefault((found.st_dev, found.st_ino), target)) != target:
            target.hardlink_to(first)
            return
        with source.open("rb", buffering=0) as reader, target.open("xb") as writer:
            if sys.platform == "linux":
                with suppress(OSError):  # Btrfs and XFS can share the blocks.
                    fcntl.ioctl(writer, FICLONE, reader.fileno())
                    return
            position = 0
            while (position := _next_data(reader.fileno(), position)) >= 0:
                self._go_on()
                if not (chunk := os.pread(reader.fileno(), min(CHUNK, max(1, found.st_size - position)), position)):
                    break
                writer.seek(position)
                position += writer.write(chunk)
            writer.truncate(found.st_size)

    def _go_on(self) -> None:
        if self.is_abandoned():
            raise InterruptedError(errno.EINTR, "it was interrupted")


def _next_data(descriptor: int, position: int) -> int:
    """Negative past the last."""
    try:
        return os.lseek(descriptor, position, os.SEEK_DATA)
    except OSError as error:
        return -1 if error.errno == errno.ENXIO else position

"""Files as a tar stream, made as it is read. tarfile itself can only push into a file."""

import os
import stat
import sys
import tarfile
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

CHUNK = 1 << 18
TOP = "envclone-copy"
"""What an archive calls the volume itself. An entry named `.` would not pass on its owner and mode."""
LONE_FILE = "file"
"""The name, in a volume, of a file that is mounted by itself."""
KINDS = {
    stat.S_IFREG: tarfile.REGTYPE,
    stat.S_IFDIR: tarfile.DIRTYPE,
    stat.S_IFLNK: tarfile.SYMTYPE,
    stat.S_IFIFO: tarfile.FIFOTYPE,
}


class UnreadableError(Exception):
    """Not an OSError, which the HTTP client would take for its own."""

    def __init__(self, path: str, cause: OSError) -> None:
        super().__init__(f"{path}: {cause.strerror}")
        self.is_forbidden = isinstance(cause, PermissionError)


def finished(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The whole archive, in chunks that are worth a write."""
    chunk = bytearray()
    for piece in pieces:
        chunk += piece
        if len(chunk) >= CHUNK:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk) + bytes(2 * tarfile.BLOCKSIZE)


def new_folder(name: str, mode: int) -> bytes:
    entry = tarfile.TarInfo(name)
    entry.type, entry.mode, entry.mtime = tarfile.DIRTYPE, mode | _shared_folder_mode(), int(time.time())
    return entry.tobuf()


def new_file(name: str, content: bytes, mode: int, uid: int, gid: int) -> bytes:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode, entry.uid, entry.gid, entry.mtime = len(content), mode, uid, gid, int(time.time())
    return entry.tobuf() + content + _padding(len(content))


def tree(
    source: Path, name: str, left_empty: Collection[Path], left_out: Path, *, as_root: bool = False
) -> Iterator[bytes]:
    """A file, or a folder with all that is in it but sockets and devices."""
    waiting, closed = [(str(source), name)], set(map(str, left_empty))
    while waiting:
        path, name = waiting.pop()
        if path == str(left_out):
            continue
        try:
            # Editors and watchers remove files at any time.
            with suppress(FileNotFoundError):
                status = os.lstat(path)
                yield from _entry(path, name, status, as_root)
                if stat.S_ISDIR(status.st_mode) and path not in closed:
                    with os.scandir(path) as children:
                        waiting += [(child.path, f"{name}/{child.name}") for child in children]
        except OSError as error:
            raise UnreadableError(path, error) from None


def _entry(path: str, name: str, status: os.stat_result, as_root: bool) -> Iterator[bytes]:
    if (kind := KINDS.get(stat.S_IFMT(status.st_mode))) is None:
        return
    entry = tarfile.TarInfo(name)
    entry.type, entry.mode, entry.mtime = kind, stat.S_IMODE(status.st_mode), status.st_mtime
    entry.uid, entry.gid = (0, 0) if as_root else (status.st_uid, status.st_gid)
    if entry.isdir():
        entry.mode |= _shared_folder_mode()
    if not entry.isreg():
        entry.linkname = os.readlink(path) if entry.issym() else ""  # noqa: PTH115 (Path would drop a final slash)
        yield entry.tobuf()
        return
    with Path(path).open("rb", buffering=0) as file:
        left = entry.size = status.st_size
        yield entry.tobuf()
        while left:
            # The size is already sent, so a file that has shrunk since is filled up.
            yield (block := file.read(min(left, CHUNK)) or bytes(min(left, CHUNK)))
            left -= len(block)
    yield _padding(entry.size)


def _shared_folder_mode() -> int:
    """On macOS any user of a container may write in a bind. Files keep their modes, since programs check those."""
    return 0o777 if sys.platform == "darwin" else 0


def _padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)

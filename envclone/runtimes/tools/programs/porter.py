"""Carry volumes into and out of a folder as archives: `fill FOLDER`, `read FOLDER NAME` or `clear FOLDER...`.

An archive comes or goes in pieces, each after its length, and an empty one ends it. So a stream that is cut short
cannot pass for whole.
"""

import io
import shutil
import sys
import tarfile
from pathlib import Path
from typing import Any

LENGTH, BLOCK = 4, 1 << 18


class Pieces(io.RawIOBase):
    left, is_over = 0, False

    def readinto(self, buffer: Any) -> int:
        if not self.left and not self.is_over:
            self.left = int.from_bytes(exactly(LENGTH), "big")
            self.is_over = not self.left
        size = min(len(buffer), self.left)
        buffer[:size] = exactly(size)
        self.left -= size
        return size

    def write(self, data: Any) -> int:
        sys.stdout.buffer.write(len(data).to_bytes(LENGTH, "big") + bytes(data))
        return len(data)


def exactly(size: int) -> bytes:
    data = sys.stdin.buffer.read(size)
    if len(data) < size:
        sys.exit("the archive was cut short")
    return data


def fill(folder: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    pieces = Pieces()
    with tarfile.open(fileobj=pieces, mode="r|", errorlevel=1) as tar:
        tar.extraction_filter = lambda member, _: member  # Owners, modes and links are the point.
        tar.extractall(folder, numeric_owner=True)
    pieces.readall()


def read(folder: str, name: str) -> None:
    def by_number(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uname, member.gname, member.mtime = "", "", int(member.mtime)
        return member

    pieces = Pieces()
    with tarfile.open(fileobj=pieces, mode="w|", bufsize=BLOCK) as tar:
        tar.add(Path(folder, name), name, filter=by_number)
    pieces.write(b"")
    sys.stdout.flush()
    sys.stdin.buffer.read(1)  # Some runtimes drop the end of the output of a command that has exited.


def clear(*folders: str) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    actions: dict[str, Any] = {"fill": fill, "read": read, "clear": clear}
    try:
        actions[sys.argv[1]](*sys.argv[2:])
    except (OSError, tarfile.TarError) as error:
        sys.exit(str(error))

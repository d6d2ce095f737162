"""Damage files, and repair them when the input ends.

The order has `roots`, `pattern`, `seed`, `hidden`, and the files that are already damaged by this fault (`shared`) or
another (`taken`). A root has the real `folder`, the `part` of it that the service sees, and the name it is `shown` by.
No link is ever followed, and only the bytes that are replaced are kept, so no space is used.
"""

import json
import os
import resource
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from random import Random
from typing import Any

MOST_FILES, MOST_SPOTS, SPOT, STRIPE = 10_000, 64, 16, 1024
OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class RefusalError(Exception):
    pass


@dataclass
class File:
    shown: str
    folder: int
    """A descriptor, as is `descriptor`. Both stay good when the service renames or removes things."""
    descriptor: int
    about: os.stat_result
    spots: list[tuple[int, bytes, bytes]] = field(default_factory=list)
    """Each offset, with what was there and what was put there."""

    @property
    def key(self) -> str:
        return f"{self.about.st_dev}:{self.about.st_ino}"

    def damage(self, rng: Random) -> None:
        """Its first bytes, where formats keep what they check, and one spot in each stripe."""
        stripe = max(STRIPE, -(-self.about.st_size // MOST_SPOTS))
        for start in range(0, self.about.st_size, stripe):
            offset = start and start + rng.randrange(max(1, min(stripe, self.about.st_size - start) - SPOT))
            good = os.pread(self.descriptor, SPOT, offset)
            bad = bytes(byte ^ rng.randrange(1, 256) for byte in good)
            self.spots.append((offset, good, bad))
            os.pwrite(self.descriptor, bad, offset)

    def repair(self) -> None:
        """What the service has written since is left as it is."""
        for offset, good, bad in self.spots:
            if os.pread(self.descriptor, len(bad), offset) == bad:
                os.pwrite(self.descriptor, good, offset)
        if self.spots:
            with suppress(FileExistsError, FileNotFoundError):  # It is still there, or its folder is not.
                self._put_back()

    def _put_back(self) -> None:
        flags, name = os.O_WRONLY | os.O_CREAT | os.O_EXCL, PurePosixPath(self.shown).name
        with os.fdopen(os.open(name, flags, 0o600, dir_fd=self.folder), "wb") as copy:
            while block := os.read(self.descriptor, 1 << 20):
                copy.write(block)
            os.fchmod(copy.fileno(), stat.S_IMODE(self.about.st_mode))
            with suppress(PermissionError):
                os.fchown(copy.fileno(), self.about.st_uid, self.about.st_gid)


def matches(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    """A pattern that matches a folder matches all that is in it."""
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(matches(parts[start:], pattern[1:]) for start in range(len(parts) + 1))
    return (
        bool(parts)
        and (parts[0] == pattern[0] or fnmatchcase(parts[0], pattern[0]))
        and matches(parts[1:], pattern[1:])
    )


def find(root: Any, pattern: PurePosixPath, hidden: list[str]) -> Iterator[File]:
    if os.path.realpath(root["folder"]) != root["folder"]:
        raise RefusalError(f"{root['shown']} has become a link, which may lead out of the clone")
    top = os.open(root["folder"], OPEN_FOLDER)
    for part in PurePosixPath(root["part"]).parts:
        top = os.open(part, OPEN_FOLDER, dir_fd=top)
    base = PurePosixPath(root["shown"])
    covered = [path for path in hidden if base in PurePosixPath(path).parents]
    for folder, _, names, descriptor in os.fwalk(".", dir_fd=top):
        kept = None
        for name in names:
            inside = PurePosixPath(folder, name)
            is_meant = matches((base / inside if pattern.is_absolute() else inside).parts, pattern.parts)
            if not is_meant or any(map((base / inside).is_relative_to, covered)):
                continue
            with suppress(FileNotFoundError):
                about = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
                if stat.S_ISREG(about.st_mode) and about.st_size:
                    kept = kept or os.dup(descriptor)
                    yield opened(str(base / inside), kept, os.fstat(top).st_dev)


def opened(shown: str, folder: int, device: int) -> File:
    try:
        descriptor = os.open(PurePosixPath(shown).name, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except PermissionError:
        raise RefusalError(f"{shown} may not be written") from None
    about = os.fstat(descriptor)
    if about.st_nlink > 1 or os.fstat(folder).st_dev != device or not stat.S_ISREG(about.st_mode):
        raise RefusalError(f"{shown} is a hard link or on another file system, so it may not be the clone's alone")
    return File(shown, folder, descriptor, about)


def choose(order: Any) -> list[File]:
    """All or nothing: a fault that spared some of its files would flatter the system."""
    files: dict[str, File] = {}
    for root in order["roots"]:
        for file in find(root, PurePosixPath(order["pattern"]), order["hidden"]):
            files[file.key] = file
            if len(files) > MOST_FILES:
                raise RefusalError(f"{order['pattern']!r} matches more than {MOST_FILES:,} files")
            if file.key in order["taken"]:
                raise RefusalError(f"another fault has already damaged {file.shown}")
    if not files:
        places = ", ".join(root["shown"] for root in order["roots"])
        raise RefusalError(f"{order['pattern']!r} matches no file in {places}; links and empty files do not count")
    return [file for key, file in files.items() if key not in order["shared"]]


def say(**report: object) -> None:
    with suppress(OSError):
        print(json.dumps(report), flush=True)


def main() -> None:
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    order, files = json.loads(sys.stdin.readline()), []
    try:
        files = choose(order)
        for file in files:
            # Not by its whole path, which has the clone's id in it.
            file.damage(Random(f"{order['seed']}:{PurePosixPath(file.shown).name}"))
        say(damaged=[file.key for file in files])
        sys.stdin.read()
    except (RefusalError, OSError) as error:
        say(error=str(error))
    failures = []
    for file in files:
        try:
            file.repair()
        except OSError as error:
            failures.append(f"{file.shown} could not be repaired: {error.strerror}")
    say(**{"error": failures[0]} if failures else {"repaired": len(files)})


if __name__ == "__main__":
    main()

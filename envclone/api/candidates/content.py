"""What the files hold that a comparison depends on."""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path

from envclone.model.errors import InputError, Problem

LARGEST_HASHED = 8 << 20
WRITTEN_BY_HAND = (".py", ".js", ".ts", ".go", ".rs", ".rb", ".java", ".php", ".sh", ".sql", ".yaml", ".yml", ".toml")


class Content:
    def __init__(self, files: Collection[Path], tracked: Collection[Path], root: Path) -> None:
        self._root = root
        self._digests = {path: _digest(path) for path in sorted(files) if "__pycache__" not in path.parts}
        # Others may be logs and reports, which the experiment's own commands write.
        self._watched = {
            path: _looks(path) for path in self._digests if path in tracked or path.suffix in WRITTEN_BY_HAND
        }
        self.digest = hashlib.sha256(ascii([(str(p), each) for p, each in self._digests.items()]).encode()).hexdigest()

    def require_unchanged(self) -> None:
        """Or some trials would be of the old code and some of the new."""
        for path, looks in self._watched.items():
            if (now := _looks(path)) != looks:
                if _digest(path) != self._digests[path]:
                    message = (
                        f"{os.path.relpath(path, self._root)} has changed since the comparison began; run it again"
                    )
                    raise InputError(Problem("changed", message))
                self._watched[path] = now


def _looks(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_mode


def _digest(path: Path) -> str:
    try:
        if path.is_file() and path.stat().st_size <= LARGEST_HASHED:
            return f"{hashlib.sha256(path.read_bytes()).hexdigest()} {os.access(path, os.X_OK)}"
        return str(_looks(path) if path.is_file() else os.path.realpath(path))
    except OSError:
        return "unreadable"

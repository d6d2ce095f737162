"""What one commit asks for. Light to import, since git waits while the hook reads it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from envclone.ledger.home import Home
from envclone.ledger.turns import Turn
from envclone.load.branches import branch_of, message_of
from envclone.load.commits import find_commit
from envclone.load.directives import Directive, read_directives
from envclone.model.errors import CloneError

LOGS_KEPT = 50


@dataclass(frozen=True)
class Request:
    project: Path
    """The working project, to which its clones and trials belong."""
    commit: str
    branch: str
    directives: tuple[Directive, ...]

    @property
    def folder(self) -> Path:
        """The project's queue, logs and notes."""
        return Home.of_user().path / "directives" / sha256(os.fsencode(self.project)).hexdigest()[:12]

    def join_queue(self) -> Turn:
        with self._keeping_state():
            return Turn(self.folder / "queue")

    def new_log(self) -> Path:
        log = self.folder / f"{self.commit[:12]}.log"
        with self._keeping_state():
            log.touch(mode=0o600)
            for old in sorted(self.folder.glob("*.log"), key=os.path.getmtime)[:-LOGS_KEPT]:
                old.unlink(missing_ok=True)
        return log

    @contextmanager
    def _keeping_state(self) -> Iterator[None]:
        Home.of_user().create()
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            yield
        except OSError as error:
            raise CloneError(f"cannot keep state in {self.folder}: {error.strerror}") from None


def read_request(project: Path, rev: str) -> Request:
    commit = find_commit(project, rev)
    directives = read_directives(message_of(commit), f"message of {commit.hash[:12]}")
    return Request(project, commit.hash, branch_of(commit, rev), tuple(directives))

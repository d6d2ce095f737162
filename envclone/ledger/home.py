"""The state folder, and where things are in it."""

import os
from dataclasses import dataclass
from pathlib import Path

from envclone.ledger.privacy import LEDGER, make_private_folder, require_private, unusable
from envclone.ledger.room import NO_ROOM, NoRoomError, keep_reserve


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def of_user(cls) -> "Home":
        """Raises CloneError if it is not theirs alone, and cannot be made so."""
        if given := os.environ.get("ENVCLONE_HOME"):
            path = Path(given).expanduser()
        else:
            # Also on macOS, whose own folder has a space in its name that many services' settings cannot take.
            from platformdirs.unix import Unix

            path = Unix("envclone").user_state_path
        require_private(path := Path(os.path.realpath(path)))
        return cls(path)

    @property
    def ledger(self) -> Path:
        return self.path / LEDGER

    @property
    def clones(self) -> Path:
        return self.path / "clones"

    @property
    def setup_cache(self) -> Path:
        return self.path / "setup"

    @property
    def snapshots(self) -> Path:
        return self.path / "snapshots"

    @property
    def scratch(self) -> Path:
        """State on its way into a fork or a snapshot, or out of one."""
        return self.path / "scratch"

    @property
    def trees(self) -> Path:
        """The files of commits."""
        return self.path / "commits" / "trees"

    @property
    def mirrors(self) -> Path:
        """Other repositories."""
        return self.path / "commits" / "mirrors"

    def folder_of(self, clone_id: str) -> "CloneFolder":
        return CloneFolder(self.clones / clone_id)

    def create(self) -> None:
        try:
            make_private_folder(self.path)
            require_private(self.path)
            for folder in (self.clones, self.setup_cache):
                folder.mkdir(mode=0o700, exist_ok=True)
            # Opening the ledger apart from SQLite would drop the locks that other threads hold on it.
            if not self.ledger.exists():
                self.ledger.touch(mode=0o600)
        except OSError as error:
            raise NoRoomError(self.path) if error.errno in NO_ROOM else unusable(self.path, error.strerror) from None
        keep_reserve(self.path)


@dataclass(frozen=True)
class CloneFolder:
    """Every file of one clone."""

    path: Path

    @property
    def clone_id(self) -> str:
        return self.path.name

    @property
    def home(self) -> Path:
        """The real path of the state folder that it is in."""
        return self.path.parent.parent.resolve()

    @property
    def control_socket(self) -> Path:
        return self.path / "control"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def keeper_log(self) -> Path:
        return self.path / "keeper.log"

    @property
    def faults(self) -> Path:
        """Holds the number of faults that are not over."""
        return self.path / "faults"

    @property
    def results(self) -> Path:
        return self.path / "results.jsonl"

    @property
    def project(self) -> Path:
        """A copy of the project, only for the commands of a trial at a commit."""
        return self.path / "project"

    @property
    def origin(self) -> Path:
        """The state that it started from, if it is a fork or came from a snapshot."""
        return self.path / "origin"

    def log(self, service: str, replica: int) -> Path:
        return self.logs / f"{_file_name(service)}.{replica}.log"

    def of_service(self, service: str) -> Path:
        return self.path / "services" / _file_name(service)

    def source(self, service: str) -> Path:
        return self.of_service(service) / "source"

    def data(self, service: str) -> Path:
        return self.of_service(service) / "data"


def _file_name(service: str) -> str:
    """`stock@feature/x` is one name."""
    return service.replace("/", "+")

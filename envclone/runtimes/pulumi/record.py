"""All that is needed to destroy a stack, in files, since whoever made it may be dead by then."""

import json
import os
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from envclone.ledger.home import CloneFolder

DRIVER = (sys.executable, "-P", str(Path(__file__).with_name("run_driver.py")))


@dataclass(frozen=True)
class StackRecord:
    service: str
    name: str
    """The stack's name in Pulumi."""
    original: str
    program: str
    """The private copy of `original`."""
    environment: dict[str, str]
    needs: list[str]
    """The services that it consumes."""
    after: list[str]
    """Those of them that it waited for. Unlike `needs`, these never form a cycle."""
    routes: list[tuple[int, str, str, int]]
    """Each of the hub's ports that it was given, with the service, host and port behind it."""
    cloud_port: int
    limit: float
    """How many seconds one operation may take."""
    secrets: list[str]
    """What must be redacted from its log."""


@dataclass(frozen=True)
class StackFolder:
    path: Path

    @classmethod
    def of(cls, clone: CloneFolder, service: str) -> "StackFolder":
        return cls(clone.of_service(service) / "stack")

    @property
    def record(self) -> Path:
        """It is there from before anything is created until all is destroyed."""
        return self.path / "record.json"

    @property
    def config(self) -> Path:
        return self.path / "config.json"

    @property
    def result(self) -> Path:
        """What the last driver said. Without it, that one was killed or is still at work."""
        return self.path / "result.json"

    @property
    def driver(self) -> Path:
        """The identity of the last driver."""
        return self.path / "driver.json"

    @property
    def refusal(self) -> Path:
        return self.path / "refusal.txt"

    @property
    def unresolved(self) -> Path:
        """Resources that may exist although the state does not list them."""
        return self.path / "unresolved.json"

    def save(self, record: StackRecord) -> None:
        write_json(self.record, asdict(record))

    def load(self) -> StackRecord:
        return StackRecord(**read_json(self.record))


def stacks_in(clone: CloneFolder) -> list[StackFolder]:
    """Those that are still to be destroyed."""
    return [StackFolder(path.parent) for path in sorted(clone.path.glob("services/*/stack/record.json"))]


def write_json(path: Path, content: object) -> None:
    """All or nothing, and for this user's eyes only."""
    draft = path.with_suffix(".new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        json.dump(content, file)
    draft.replace(path)


def read_json(path: Path) -> Any:
    """None if there is no such file."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return None

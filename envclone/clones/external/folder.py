"""The files through which a gateway, the keeper and a trial tell each other things, in the clone's private folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from envclone.graph.external_plan import ExternalPlan
from envclone.ledger.home import CloneFolder


@dataclass(frozen=True)
class ProxyOrder:
    """The HTTPS proxy of one service that is a process."""

    caller: str
    port: int
    hub_ports: Mapping[tuple[str, int], int]
    """For each host and port that is intercepted, that service's own way to it through the hub."""


@dataclass(frozen=True)
class GatewayOrder:
    name: str
    plan: ExternalPlan
    clone: CloneFolder
    ports: tuple[int, ...]
    allow: tuple[str, ...]
    never: tuple[str, ...]
    proxies: tuple[ProxyOrder, ...] = ()
    identity: str = field(default="", repr=False)


@dataclass(frozen=True)
class Trouble:
    message: str
    spoils_trial: bool
    """A caller got an answer that is neither the third party's nor a fault's."""


@dataclass(frozen=True)
class GatewayFolder:
    path: Path

    @classmethod
    def of(cls, clone: CloneFolder, service: str) -> "GatewayFolder":
        return cls(clone.of_service(service))

    @classmethod
    def recording(cls, clone: CloneFolder) -> "list[GatewayFolder]":
        """Those of the clone's third parties that are recorded."""
        folders = map(cls, sorted(clone.of_service("").glob("*")))
        return [folder for folder in folders if folder.destination.exists()]

    @property
    def destination(self) -> Path:
        """In JSON: the third party's name, the project's HAR file, and that as the contract names it."""
        return self.path / "destination.json"

    @property
    def order(self) -> Path:
        """The gateway deletes it once it has read it."""
        return self.path / "order"

    @property
    def troubles(self) -> Path:
        return self.path / "troubles.jsonl"

    @property
    def entries(self) -> Path:
        """What has been recorded, already scrubbed."""
        return self.path / "entries.jsonl"

    @property
    def publishing(self) -> Path:
        """While it exists, the gateway keeps the project's HAR file up to date."""
        return self.path / "publishing"

    def read_troubles(self) -> list[Trouble]:
        """Raises OSError or ValueError."""
        lines = self.troubles.read_bytes().split(b"\n")[:-1]
        return [Trouble(*json.loads(line)) for line in lines]

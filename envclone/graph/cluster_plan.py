"""Which cluster a clone is made in, and how. Plain data, since the keeper reads it."""

from dataclasses import dataclass
from pathlib import Path

from envclone.model.references import Command


@dataclass(frozen=True)
class ClusterPlan:
    context: str
    registry: str | None = None
    load: Command | None = None
    platform: str | None = None
    pull_secret: Path | None = None
    storage_class: str | None = None
    storage_bytes: int = 10 << 30
    schedule_within: float = 3.0
    must_be_sealed: bool = False

"""A whole project, as its files define it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from envclone.model.container import ComposeProject
from envclone.model.contract import Contract
from envclone.model.settings import Settings


@dataclass(frozen=True)
class Definition:
    root: Path
    settings: Settings
    contracts: Mapping[str, Contract]
    damaged: frozenset[str] = frozenset()
    """Services whose contracts could be read only in part. What seems missing from them may not be."""
    compose: ComposeProject | None = None

    @property
    def name(self) -> str:
        return self.settings.name or self.root.name

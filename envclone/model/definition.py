"""A whole project, as its files define it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from envclone.model.container import ComposeProject
from envclone.model.contract import Contract
from envclone.model.enver import Choices, Enver
from envclone.model.errors import Problem
from envclone.model.settings import Settings


@dataclass(frozen=True)
class Definition:
    root: Path
    """Where its files are: the working tree, or the cache if it was read from a commit."""
    settings: Settings
    contracts: Mapping[str, Contract]
    damaged: frozenset[str] = frozenset()
    """Services whose contracts could be read only in part. What seems missing from them may not be."""
    compose: ComposeProject | None = None
    at: Enver | None = None
    """The commit that it was read from."""
    envers: Mapping[str, Enver] = field(default_factory=dict)
    """The services that do not come from the working tree."""
    choices: Choices = field(default_factory=Choices)
    warnings: tuple[Problem, ...] = ()
    asked_runtime: str | None = None
    """The runtime that was chosen in place of the project's own."""
    copy_of: Path | None = None
    """The working project, if it was read from a patched copy of that."""

    @property
    def project(self) -> Path:
        """The working project, which its clones and trials belong to."""
        return self.at.working if self.at else self.copy_of or self.root

    @property
    def name(self) -> str:
        return self.settings.name or self.project.name

    def is_pinned(self, service: str) -> bool:
        """Whether it is of another version than the project."""
        return self.envers.get(service, self.at) != self.at

    def root_of(self, service: str) -> Path:
        """Where the paths of its contract start."""
        return self.envers[service].root if service in self.envers else self.root

    def working_root_of(self, service: str) -> Path:
        """Where the files are that it needs and git ignores."""
        return self.envers[service].working if service in self.envers else self.copy_of or self.root

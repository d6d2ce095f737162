"""A service at one commit. Plain data, since the keeper reads it."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

REF_IN_NAME = r"[\w./-]+"


@dataclass(frozen=True)
class Enver:
    """Where the files of a service are that does not come from the working tree."""

    ref: str
    commit: str
    is_tag: bool = field(compare=False)
    top: Path
    """The commit's tree in the cache. Nothing may write there."""
    root: Path
    """The folder in `top` that its contract's paths start at."""
    working: Path
    """The working tree's counterpart of `root`, which has the files that git ignores."""
    repository: str | None = None
    """Without credentials. None is the project's own."""
    other_refs: tuple[str, ...] = field(default=(), compare=False)
    """Other pins that lead to the same commit."""

    def in_working_tree(self, path: Path) -> Path:
        above = len(self.root.relative_to(self.top).parts)
        top = (self.working, *self.working.parents)[min(above, len(self.working.parents))]
        return top / path.relative_to(self.top) if path.is_relative_to(self.top) else path


@dataclass(frozen=True)
class Choices:
    """What was decided while the project was read. With the project's commit, it gives the same envers again."""

    replaced: Mapping[str, str] = field(default_factory=dict)
    """The ref of each service that `--with` named."""
    commits: Mapping[str, str] = field(default_factory=dict)
    """What each ref stood for. Those of other repositories are written REPOSITORY#REF."""


def plain_name(service: str) -> str:
    """`stock` for `stock@v2`."""
    return service.partition("@")[0]


def enver_meant(name: str, envers: Collection[str]) -> str:
    """A plain name also stands for a pinned version that is the only one there."""
    versions = [enver for enver in envers if plain_name(enver) == name]
    return versions[0] if len(versions) == 1 else name


def host_name(service: str) -> str:
    """A name that can stand in a URL, and in that of an AWS resource."""
    plain, _, ref = service.partition("@")
    return f"{plain}-{version_label(ref)}" if ref else plain


def version_label(ref: str) -> str:
    """Different for `v2.1` and `v2-1`."""
    label = re.sub("[^a-z0-9]+", "-", ref.lower())[:12].strip("-")
    return label if label == ref else f"{label}-{hashlib.sha256(ref.encode()).hexdigest()[:4]}".lstrip("-")

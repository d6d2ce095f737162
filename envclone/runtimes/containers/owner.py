"""Whose a thing on an engine or in a cluster is."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from envclone.ledger.home import Home
from envclone.model.errors import CloneError

CLONE_LABEL, HOME_LABEL = "envclone.clone", "envclone.home"
# A container's name is also a DNS label.
LONGEST_NAME = 63


@dataclass(frozen=True)
class Owner:
    clone_id: str
    home_id: str | None
    """None once the state folder, and its id with it, has been deleted."""
    pending: Path | None = field(default=None, compare=False)
    """The folder that notes which of its things the engine is creating."""

    @classmethod
    def of(cls, home: Home, clone_id: str) -> "Owner":
        return cls(clone_id, home_id(home), home.folder_of(clone_id).path / "pending")

    @property
    def labels(self) -> dict[str, str]:
        return {CLONE_LABEL: self.clone_id} | ({HOME_LABEL: self.home_id} if self.home_id else {})

    def name(self, part: str) -> str:
        """A name that the engine accepts. Different parts give different names."""
        wanted = f"envclone-{self.clone_id}-{part}"
        valid = re.sub(r"[^a-zA-Z0-9_.-]", "-", wanted)
        if valid == wanted and len(valid) <= LONGEST_NAME:
            return valid
        suffix = "-" + _digest(part)[:8]
        return valid[: LONGEST_NAME - len(suffix)] + suffix


def has_used_an_engine(home: Home) -> bool:
    return (home.path / "id").is_symlink()


def home_id(home: Home) -> str:
    """Drawn once. A path would not do: machines and containers that share an engine often have the same one."""
    # A link is made whole or not at all, whoever races or is killed.
    link = home.path / "id"
    try:
        if not link.is_symlink():
            home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                link.symlink_to(os.urandom(8).hex())
        # With the path, so that a copy of the folder does not claim the clones of the original.
        return _digest(f"{link.readlink()}:{home.path.resolve()}")[:16]
    except OSError as error:
        raise CloneError(
            f"cannot keep state in {home.path}: {error.strerror}; set ENVCLONE_HOME to a folder of yours"
        ) from None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()

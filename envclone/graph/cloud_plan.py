"""A clone's AWS emulator, as plain data. The keeper reads it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from envclone.model.errors import Location

ACCOUNT = "000000000000"
REGION = "us-east-1"


@dataclass(frozen=True)
class CloudPlan:
    kind: Literal["embedded", "container", "shared", "service"] = "embedded"
    which: str = ""
    """The container's image, the shared one's URL, or the Compose service's name."""
    location: Location | None = None
    product: str | None = None
    """The port of that Compose service, as SERVICE.PRODUCT."""
    account: str = ACCOUNT
    region: str = REGION
    prefix: str = ""
    """What the clone's bucket names start with."""
    hooks: tuple[Path, ...] = ()
    folder: Path = Path()
    """Where the hooks run."""
    token: str | None = field(default=None, repr=False)

    @property
    def service(self) -> str | None:
        return self.which if self.kind == "service" else None

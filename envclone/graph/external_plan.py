"""A third party in a clone's plan, as plain data."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

DEFAULT_PORTS = {"http": 80, "https": 443}
# What the settings of an intercepted process refer to. No contract can: they name no product.
PROXY_REFERENCE = "self.intercept-proxy"
ROOTS_REFERENCE = "self.intercept-roots"
AUTHORITY_REFERENCE = "self.intercept-authority"


@dataclass(frozen=True)
class Origin:
    scheme: str
    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> "Origin":
        """Raises ValueError."""
        parts = urlsplit(url)
        return cls(parts.scheme, parts.hostname or "", parts.port or DEFAULT_PORTS.get(parts.scheme, 0))

    @property
    def authority(self) -> str:
        return self.host if self.port == DEFAULT_PORTS.get(self.scheme) else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


@dataclass(frozen=True)
class ExternalPlan:
    origin: Origin
    path: str = ""
    record: Path | None = None
    replay: Path | None = None
    shown_file: str = ""
    """The HAR file, as the contract names it."""
    intercept: bool = False
    roots: tuple[tuple[str, str], ...] = ()
    """The caller's SSL_CERT_FILE and SSL_CERT_DIR, by which the real one is verified."""


@dataclass(frozen=True)
class Trust:
    """What interception needs, in PEM. The key of the authority is not among it: that is never kept."""

    authority: str
    roots: str = field(repr=False)
    """The authority, and the public ones."""
    identity: str = field(repr=False)
    """The key and certificate that stand for the intercepted hosts."""

"""Which file a reference means."""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit


def normal(path: Path) -> Path:
    """Absolute and without `..`, but with links kept, as a URI would have it."""
    return Path(os.path.normpath(path.absolute()))


def local_path(referrer: Path, address: str, uri: str) -> Path | None:
    """The file that a reference names, spelled from the referring file's path."""
    if uri.startswith("file:///"):
        from_folder = os.path.relpath(unquote(urlsplit(uri).path), normal(referrer).parent)
        return Path(os.path.normpath(referrer.parent / from_folder))
    # Under an `$id` on the web, a relative reference still means the neighbouring file if there is one.
    neighbour = Path(os.path.normpath(referrer.parent / unquote(address)))
    is_relative = not urlsplit(address).scheme and not address.startswith("/")
    return neighbour if is_relative and is_file(neighbour) else None


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (this never raises, not even for a name that is too long)

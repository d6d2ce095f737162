"""Folders and files that are a machine's own, of which a copy would be of no use."""

import os
from pathlib import Path

SYSTEM_TREES = ("/proc", "/sys", "/dev", "/run", "/var/run", "/var/lib/docker")
ABOVE_SYSTEM_TREES = ("/", "/var", "/var/lib")
REMOVABLE_DRIVES = "/run/media"


def is_system_path(path: Path) -> bool:
    is_in_tree = any(map(path.is_relative_to, SYSTEM_TREES)) and not path.is_relative_to(REMOVABLE_DRIVES)
    return is_in_tree or str(path) in ABOVE_SYSTEM_TREES


def is_special(path: Path) -> bool:
    """A socket, a device or a pipe. Unlike Path's own tests, these never raise."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)  # noqa: PTH110, PTH112, PTH113

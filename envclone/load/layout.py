"""Where a project's files are. Light to import, since commands on running clones need no more."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from envclone.model.errors import InputError

YAML_SUFFIXES = (".yaml", ".yml")
COMPOSE_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")


def yaml_files(folder: Path, pattern: str = "*") -> list[Path]:
    """Hidden files are left out: editors and macOS put their own beside the user's."""
    paths = folder.glob(pattern) if folder.is_dir() else ()
    return sorted(p for p in paths if p.suffix.lower() in YAML_SUFFIXES and p.name[0] != "." and not p.is_dir())


def settings_files(root: Path) -> list[Path]:
    return [path for path in yaml_files(root, "envclone.*") if path.stem == "envclone"]


def contract_files(root: Path) -> list[Path]:
    return yaml_files(root / "contracts")


def experiment_files(root: Path) -> list[Path]:
    return yaml_files(root / "experiments")


def compose_files(root: Path) -> list[Path]:
    return [root / name for name in COMPOSE_NAMES if os.path.isfile(root / name)]  # noqa: PTH113 (never raises)


def find_root(start: Path) -> Path:
    """The nearest project at or above `start`."""
    start = start.resolve()
    if not start.is_dir():
        raise InputError(f"{start} is not a folder")
    for folder in (start, *start.parents):
        if os.access(folder, os.R_OK) and (settings_files(folder) or contract_files(folder) or compose_files(folder)):
            return folder
    raise InputError(
        f"no project in {start} or above it: there is no contracts/*.yaml and no envclone.yaml. "
        "Start one with `envclone init`, or try `envclone init --example`"
    )


def shown_path(path: Path, root: Path) -> str:
    """A path as messages give it: from the project's root, if it is inside."""
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)


def matches(pattern: str, bases: Iterable[Path], inside: Path) -> list[Path]:
    """What a path or glob names from any of the bases, as far as that is `inside`."""
    found = set()
    for base in bases:
        names = glob.glob(pattern, root_dir=base, recursive=True, include_hidden=True)  # noqa: PTH207 (takes `..`)
        found |= {Path(os.path.normpath(base / name)) for name in (*names, pattern) if os.path.lexists(base / name)}
    return sorted(path for path in found if path.is_relative_to(inside))

"""Where a project's files are. Light to import, since commands on running clones need no more."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from envclone.load.text import read_text
from envclone.model.errors import InputError

YAML_SUFFIXES = (".yaml", ".yml")
# In the order of Compose's preference.
COMPOSE_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
NAMES_FILES = re.compile(r"^[ \t]*(export[ \t]+)?COMPOSE_FILE[ \t]*[=:]", re.M)
MOST_MEGABYTES = 16


def yaml_files(folder: Path, pattern: str = "*") -> list[Path]:
    """Hidden files are left out: editors and macOS put their own beside the user's."""
    paths = folder.glob(pattern) if folder.is_dir() else ()
    files = (p for p in paths if p.suffix.lower() in YAML_SUFFIXES and p.name[0] != "." and not p.is_dir())
    return sorted(files, key=lambda path: path.parts)


def settings_files(root: Path) -> list[Path]:
    return [path for path in yaml_files(root, "envclone.*") if path.stem == "envclone"]


def contract_files(root: Path) -> list[Path]:
    return yaml_files(root / "contracts")


def experiment_files(root: Path) -> list[Path]:
    return yaml_files(root / "experiments")


def compose_files(root: Path) -> list[Path]:
    return [root / name for name in COMPOSE_NAMES if os.path.isfile(root / name)]  # noqa: PTH113 (never raises)


def may_use_compose(root: Path) -> bool:
    """Whether Compose could find files here, if only through COMPOSE_FILE."""
    return bool(compose_files(root)) or "COMPOSE_FILE" in os.environ or os.path.isfile(root / ".env")  # noqa: PTH113


def _names_compose_files(folder: Path) -> bool:
    try:
        return bool(NAMES_FILES.search(read_text(folder / ".env", ".env", MOST_MEGABYTES)))
    except InputError:
        return False


def _is_project(folder: Path) -> bool:
    return any(found(folder) for found in (settings_files, contract_files, compose_files, _names_compose_files))


def find_root(start: Path) -> Path:
    """The nearest project at or above `start`."""
    start = start.resolve()
    if not start.is_dir():
        raise InputError(f"{start} is not a folder")
    for folder in (start, *start.parents):
        if os.access(folder, os.R_OK) and _is_project(folder):
            return folder
    if os.environ.get("COMPOSE_FILE"):
        return start
    raise InputError(
        f"no project in {start} or above it: there is no Compose file, contracts/*.yaml or envclone.yaml. "
        "Start one with `envclone init`, or try `envclone init --example`"
    )


def shown_path(path: Path, root: Path) -> str:
    """A path as messages give it: from the project's root, if it is inside."""
    # As text, since pathlib would parse both again for each of thousands of files.
    return "." if path == root else str(path).removeprefix(str(root).rstrip("/") + "/")


def file_and_fragment(written: str, folder: Path) -> tuple[str, str]:
    """The two parts of `orders.proto#Placed`. A file's own name may hold a `#`."""
    name, mark, fragment = written.rpartition("#")
    return (name, fragment) if mark and not os.path.lexists(folder / written) else (written, "")


def matches(pattern: str, bases: Iterable[Path], inside: Path) -> list[Path]:
    """What a path or glob names from any of the bases, as far as that is `inside`."""
    found = set()
    for base in bases:
        names = glob.glob(pattern, root_dir=base, recursive=True, include_hidden=True)  # noqa: PTH207 (takes `..`)
        found |= {Path(os.path.normpath(base / name)) for name in (*names, pattern) if os.path.lexists(base / name)}
    return sorted(path for path in found if path.is_relative_to(inside))

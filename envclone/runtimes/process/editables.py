"""Python packages that are installed as editable. A process would import them from the working tree, not its copy."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from envclone.graph.plan import SourcePlan

SITES = "lib/python*/site-packages"
MAPPING = re.compile(r"^MAPPING\b.*", re.MULTILINE)
MAPPED_PATH = re.compile(r": '(/[^']+)'")


def editable_paths(homes: Iterable[Path] = ()) -> list[Path]:
    """Of each interpreter on the PATH, this one, and those in `homes`. Which one a command ends up in is not known."""
    prefixes = {Path(sys.prefix), *(Path(folder).absolute().parent for folder in os.get_exec_path())}
    places = [*((prefix, SITES) for prefix in prefixes), *((home, f"*/{SITES}") for home in homes)]
    found = {Path(os.path.realpath(path)) for place in places for path in _search_paths(*place)}
    return sorted(path for path in found if "site-packages" not in path.parts)


def paths_in_copy(paths: Iterable[Path], working: SourcePlan) -> list[str]:
    """Those within a source in the working tree, as seen from the working folder of a copy. They are for PYTHONPATH."""
    return [os.path.relpath(path, working.folder) for path in paths if path.is_relative_to(working.root)]


def _search_paths(folder: Path, sites: str) -> Iterator[str]:
    """Most installers write a folder in a `.pth` file. Setuptools may write a finder, with a table of packages."""
    with suppress(OSError):
        for file in folder.glob(f"{sites}/*.pth"):
            yield from (line.rstrip() for line in _text(file).splitlines() if line.startswith("/"))
        for file in folder.glob(f"{sites}/__editable__*finder.py"):
            for line in MAPPING.findall(_text(file)):
                yield from (str(Path(path).parent) for path in MAPPED_PATH.findall(line))


def _text(file: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(file.read_bytes())
    return ""

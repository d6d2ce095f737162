"""Importing an exported commit's code, although the virtual environment has the working tree installed."""

from __future__ import annotations

import json
import sys
import sysconfig
from importlib import metadata
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit


class NotInCommit(BaseException):
    """Not an `Exception`, so that a module's own `except` around an import does not swallow it."""


class OldCommit:
    """An import finder. Whatever the others find in the working tree, it takes from the export, or refuses."""

    def __init__(self, exported: list[list[str]], repository: str) -> None:
        self._exported = [(Path(working), Path(old)) for working, old in exported]
        self._working = [Path(repository), *(working for working, _ in self._exported)]
        self._standard_library = Path(sysconfig.get_path("stdlib")).resolve()
        self._copies = self._installed_from_working_tree()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or not spec.has_location or not self._is_new(file := Path(str(spec.origin)).resolve()):
            return spec
        for working, old in self._exported:
            if file.is_relative_to(working):
                twin = (old / file.relative_to(working)).resolve()
                if twin.is_file() and self._is_old(twin):
                    return spec_from_file_location(name, twin)
        raise NotInCommit(f"{name} would be imported from the working tree ({file}), not from that commit")

    def require_holds(self, module: Any) -> None:
        file = getattr(module, "__file__", None)
        if file and not self._is_old(Path(file).resolve()):
            raise NotInCommit(f"{module.__name__} is an installed package, whose version at that commit is not known")

    def _is_old(self, file: Path) -> bool:
        return any(file.is_relative_to(old) for _, old in self._exported)

    def _is_new(self, file: Path) -> bool:
        if self._is_old(file):
            return False
        if {"site-packages", "dist-packages"} & set(file.parts) or file.is_relative_to(self._standard_library):
            return file in self._copies
        return any(file.is_relative_to(working) for working in self._working)

    def _installed_from_working_tree(self) -> set[Path]:
        """The files that `pip install ./library` copied."""
        files: set[Path] = set()
        for distribution in metadata.distributions():
            url = urlsplit(json.loads(distribution.read_text("direct_url.json") or "{}").get("url", ""))
            origin = Path(unquote(url.path)).resolve()
            if url.scheme == "file" and any(origin.is_relative_to(working) for working in self._working):
                files.update(Path(str(file.locate())).resolve() for file in distribution.files or ())
        return files

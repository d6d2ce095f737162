"""The working tree's files that a command in the project's folder loads. No candidate's version of them ever runs."""

import ast
import os
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from envclone.api.candidates.scripts import LOADS, text_of
from envclone.model.references import Command
from envclone.trials.knowledge.named_files import command_places

FINDS_TESTS = re.compile(r"\b(pytest|py\.test|unittest|jest|vitest|mocha|rspec|bats)\b|\s--test\b")
IS_TEST = re.compile(r"test.*\.py|.*_test\.py|.*[._](test|spec)\.\w+|.*\.bats")
SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".sh", ".bats")
INLINE_IMPORT = re.compile(r"\bfrom +([\w.]+) +import +(\w+)|(?:\bimport|\s-m) +([\w.]+)")


class Importer:
    """Unlike `Scripts` it matches whole names, since a wrong guess here would cost a fair candidate its trial."""

    def __init__(self, files: Collection[Path], root: Path) -> None:
        self._files, self._root = files, root
        self._modules: dict[str, set[Path]] = defaultdict(set)
        for file in (file for file in files if file.suffix == ".py"):
            module = file.parent if file.stem in ("__init__", "__main__") else file.with_suffix("")
            # The search path is not known. Any folder may be on it, but for a package.
            for folder in (folder for folder in module.parents if folder / "__init__.py" not in files):
                self._modules[".".join(module.relative_to(folder).parts)].add(file)

    def loaded_by(self, command: Command) -> set[Path]:
        text = command if isinstance(command, str) else " ".join(command)
        places = set(command_places(command, self._root))
        unread = {place for place in places if place.suffix in SCRIPT_SUFFIXES or place.name in text.split()[0]}
        unread |= self._of_inline(text, self._root)
        if FINDS_TESTS.search(text):
            tests = {file for file in self._files if IS_TEST.fullmatch(file.name)}
            tests = {file for file in tests if not places.isdisjoint((file, *file.parents))} or tests
            unread |= {*tests, *(folder / "conftest.py" for file in tests for folder in file.parents)}
        found: set[Path] = set()
        while unread := {file for file in unread - found if file in self._files}:
            found |= unread
            unread = {loaded for file in unread for loaded in self._of_file(file)}
        return found

    def _of_file(self, file: Path) -> Collection[Path]:
        text = text_of(file)
        if file.suffix != ".py":
            return self._of_inline(text, file.parent, has_python=file.suffix in ("", ".sh", ".bats"))
        try:
            with warnings.catch_warnings(action="ignore"):
                nodes = list(ast.walk(ast.parse(text)))
        except (SyntaxError, ValueError, RecursionError):
            return self._of_inline(text, file.parent)
        return {loaded for node in nodes for loaded in self._of_statement(node, file)}

    def _of_statement(self, node: ast.AST, file: Path) -> Iterator[Path]:
        if isinstance(node, ast.Import):
            yield from (path for alias in node.names for path in self._of_module(alias.name, file.parent))
        elif isinstance(node, ast.ImportFrom):
            for name in (".".join(filter(None, (node.module, alias.name))) for alias in node.names):
                if not node.level:
                    yield from self._of_module(name, file.parent)
                    continue
                folder = file.parents[min(node.level, len(file.parents)) - 1]
                for part in name.split("."):
                    yield from (folder / f"{part}.py", (folder := folder / part) / "__init__.py")

    def _of_module(self, name: str, beside: Path) -> Iterator[Path]:
        """With the packages above it. A module beside the importer hides those elsewhere."""
        parts = name.split(".")
        if parts[0] not in sys.stdlib_module_names:
            for count in range(1, len(parts) + 1):
                files, here = self._modules.get(".".join(parts[:count]), set()), beside.joinpath(*parts[:count])
                yield from {file for file in files if here in (file.parent, file.with_suffix(""))} or files

    def _of_inline(self, text: str, folder: Path, *, has_python: bool = True) -> set[Path]:
        names = [".".join(filter(None, groups)) for groups in INLINE_IMPORT.findall(text)] if has_python else []
        paths = {base / written for written in LOADS.findall(text) if "/" in written for base in (folder, self._root)}
        endings = ("", *SCRIPT_SUFFIXES, "/index.js", "/index.ts")
        found = {Path(os.path.normpath(f"{path}{ending}")) for path in paths for ending in endings}
        if has_python:  # A shell script runs what it names.
            found |= {place for place in command_places(text, self._root) if place.suffix in SCRIPT_SUFFIXES}
        return found.union(*(self._of_module(name, folder) for name in names))

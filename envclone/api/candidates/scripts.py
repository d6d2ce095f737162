"""The files that a command runs, as far as reading them tells. Names are matched loosely, so as to miss none."""

import ast
import re
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePosixPath

from envclone.model.references import Command
from envclone.trials.knowledge.named_files import QUOTED, REDIRECTION, WORD

LOADS = re.compile(
    r"""(?:\b(?:import|from|require|require_relative|source|include|load)|(?:^|\s)(?:\.|-m))[\s("']+([\w./-]+)"""
)
RUN_AT_START = ("sitecustomize", "usercustomize", "conftest")
PYTHON_SUFFIXES = (".py", ".pyc", ".so")
LARGEST_SCRIPT = 1 << 20


class Scripts:
    def __init__(self, command: Command, files: Collection[Path], *, with_imports: bool) -> None:
        """`files` are those that it could reach. Where they are in a container is not known, so only names count."""
        arguments = (command,) if isinstance(command, str) else command
        self.text = " ".join(REDIRECTION.sub(" ", argument) for argument in arguments)
        words = {*arguments, *WORD.findall(self.text), *(quoted for _, quoted in QUOTED.findall(self.text))}
        self._names = {PurePosixPath(word).name for word in words}
        self._modules = set(_loaded_by(self.text)) if with_imports else set()
        self._is_python = "python" in self.text or any(name.endswith(".py") for name in self._names)
        unread = set(files) if with_imports else set()
        while reached := {file for file in unread if self._is_named(file)}:
            unread -= reached
            for file in reached:
                self.text += "\n" + (text := text_of(file))
                self._modules.update(_imports(text) if file.suffix == ".py" else _loaded_by(text))
                self._names.update(
                    PurePosixPath(quoted).name for _, quoted in QUOTED.findall(text) if _is_script(quoted)
                )

    def would_run(self, file: Path) -> bool:
        """Also of one that does not exist yet, and would be found in the place of another."""
        if self._is_named(file) or file.suffix == ".pth":
            return True
        if not self._is_python or file.suffix not in PYTHON_SUFFIXES:
            return False
        beside = file.parent.parent if file.name.startswith("__init__.") else file.parent
        return _module(file) in sys.stdlib_module_names and not (beside / "__init__.py").exists() and not file.exists()

    def _is_named(self, file: Path) -> bool:
        return file.name in self._names or _module(file) in self._modules or _module(file) in RUN_AT_START


def _module(file: Path) -> str:
    stem = file.name.partition(".")[0]
    return file.parent.name if stem in ("__init__", "__main__", "index") else stem


def _is_script(text: str) -> bool:
    return text.endswith((".py", ".sh", ".js", ".sql"))


def text_of(file: Path) -> str:
    try:
        return file.read_text(errors="replace") if file.is_file() and file.stat().st_size < LARGEST_SCRIPT else ""
    except OSError:
        return ""


def _loaded_by(text: str) -> Iterator[str]:
    for written in LOADS.findall(text):
        yield from filter(None, PurePosixPath(written).name.split("."))


def _imports(text: str) -> Iterable[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError):
        return _loaded_by(text)
    names = [alias.name for node in nodes if isinstance(node, ast.Import | ast.ImportFrom) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    return {part for name in names for part in name.split(".")}

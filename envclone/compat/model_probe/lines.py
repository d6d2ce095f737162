"""Where a class and its fields are written."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

PLACE = "x-envclone-place"
"""The key under which a subschema carries its file and line out of the subprocess."""


def place_of(cls: type | None, field: str | None = None) -> tuple[str, int] | None:
    """The field's line, in whichever base declares it, or else the class's."""
    for member in (field, None):
        for base in cls.__mro__ if cls else ():
            file = getattr(sys.modules.get(base.__module__), "__file__", None)
            name = ".".join(filter(None, (base.__qualname__, member)))
            if file and not base.__module__.startswith("pydantic.") and (line := _lines(file).get(name)):
                return file, line
    return None


@cache
def _lines(file: str) -> dict[str, int]:
    try:
        return dict(_definitions(ast.parse(Path(file).read_bytes()), ""))
    except (OSError, SyntaxError, ValueError):
        return {}


def _definitions(node: ast.AST, prefix: str) -> Iterator[tuple[str, int]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ClassDef):
            yield prefix + child.name, child.lineno
            yield from _definitions(child, f"{prefix}{child.name}.")
        elif isinstance(child, ast.FunctionDef):
            yield prefix + child.name, child.lineno
        elif isinstance(child, ast.AnnAssign) and isinstance(child.target, ast.Name):
            yield prefix + child.target.id, child.lineno
        elif isinstance(child, ast.stmt):
            yield from _definitions(child, prefix)

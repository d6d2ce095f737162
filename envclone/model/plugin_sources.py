"""The source of a third party's edge fault, which has to run in a hub that has only the standard library."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from typing import Any

from envclone.faults.foreign import Sources

PUBLIC_MODULE = "envclone.faults.plugin"
MOST_KILOBYTES = 256


@cache
def sources_of(module: str) -> Sources:
    """That module, and those of its own package that it imports. Raises ValueError."""
    top, wanted = module.partition(".")[0], [module]
    sources: dict[str, tuple[bool, str]] = {}
    while wanted:
        if (name := wanted.pop()) in sources or not (found := _source(name)):
            continue
        is_package, text = sources[name] = found
        parent = name.rpartition(".")[0]
        wanted += [parent] if parent else []
        for imported, is_certain in _imports(ast.parse(text), name if is_package else parent):
            if (first := imported.partition(".")[0]) == top:
                wanted.append(imported)
            elif is_certain and first not in sys.stdlib_module_names and not _is_public(imported):
                raise ValueError(
                    f"{name} imports {imported}, and an edge fault may use only the standard library, "
                    f"its own package and {PUBLIC_MODULE}"
                )
    if sum(len(text) for _, text in sources.values()) > MOST_KILOBYTES << 10:
        raise ValueError(f"{module} and what it imports have over {MOST_KILOBYTES} kB of source")
    return sources


def _is_public(imported: str) -> bool:
    return f"{imported}.".startswith(f"{PUBLIC_MODULE}.")


def _source(name: str) -> tuple[bool, str] | None:
    """None if that is no module, as with the `b` of `from a import b`."""
    try:
        spec = find_spec(name)
    except ImportError:
        return None
    if spec is None:
        return None
    loader: Any = spec.loader
    text = "" if spec.origin is None else loader.get_source(name)  # A namespace package has no file.
    if text is None:
        raise ValueError(f"{name} has no Python source, so it cannot be sent to the hub")
    return spec.submodule_search_locations is not None, text


def _imports(tree: ast.Module, package: str) -> Iterator[tuple[str, bool]]:
    """Each name, and whether it is always imported: not in a function, or under an `if` or a `try`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, node in tree.body) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((f"{module}.{alias.name}", node in tree.body) for alias in node.names)
            yield module, False

"""The pytest plugin's fixtures and settings."""

import ast
import inspect
from collections.abc import Iterator
from types import SimpleNamespace

from envclone import pytest_plugin
from scripts.reference.writing import Fact, code, plain, table


def page() -> Iterator[str]:
    yield from ("# pytest fixtures and options", "", "[The pytest plugin](../pytest.md) explains them.", "")
    yield from table(("fixture", "scope", "gives"), ((code(n), scope, plain(doc)) for n, scope, doc in _fixtures()))
    yield from table(
        ("option, or key in pytest's configuration", "meaning"), ((code(n), doc) for n, doc in _settings())
    )


def facts() -> Iterator[Fact]:
    yield from ((f"fixture {name}", f"{scope} scope") for name, scope, _ in _fixtures())
    yield from (("settings", name.split()[0]) for name, _ in _settings())


def _fixtures() -> Iterator[tuple[str, str, str]]:
    """From the source, since each version of pytest keeps a fixture's scope elsewhere."""
    for node in ast.parse(inspect.getsource(pytest_plugin)).body:
        for decorator in getattr(node, "decorator_list", ()):
            if ast.unparse(decorator).startswith("pytest.fixture") and not node.name.startswith("_"):
                given = {each.arg: ast.literal_eval(each.value) for each in getattr(decorator, "keywords", ())}
                yield node.name, given.get("scope", "function"), ast.get_docstring(node)


def _settings() -> list[tuple[str, str]]:
    found = []
    group = SimpleNamespace(addoption=lambda name, metavar, help: found.append((f"{name} {metavar}", help)))
    parser = SimpleNamespace(getgroup=lambda name: group, addini=lambda name, help: found.append((name, "the same")))
    pytest_plugin.pytest_addoption(parser)
    return found

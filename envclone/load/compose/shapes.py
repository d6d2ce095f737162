"""Shapes check a node and expand its shorthand, so that merging and all later code see one form."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from envclone.load.compose.findings import Findings
from envclone.load.compose.node import Node
from envclone.model.suggest import suggest


@dataclass(frozen=True)
class Scope:
    """Where a node stands."""

    folder: Path
    """What relative paths start at."""
    variables: Mapping[str, str]
    findings: Findings
    path: str = ""

    def inside(self, key: str) -> "Scope":
        return Scope(self.folder, self.variables, self.findings, f"{self.path}.{key}" if self.path else key)


Shape = Callable[[Node, Scope], Node]
"""Raises ValueError, with words that continue the key's name."""


def conform(node: Node, shape: Shape, scope: Scope) -> Node:
    """A value that is wrong is reported and becomes null, so that the rest can still be checked."""
    try:
        return shape(node, scope)
    except ValueError as error:
        if node.value is None:
            return Node(None, node.location, complaint=f"{scope.path} is empty; give it a value, or remove it")
        scope.findings.refuse("bad-value", f"{scope.path} {error}", node.location)
        return Node(None, node.location, replaces=True)


def anything(node: Node, scope: Scope) -> Node:
    return node


def nullable(shape: Shape) -> Shape:
    return lambda node, scope: node if node.value is None else shape(node, scope)


def section(required: str = "", /, **fields: Shape) -> Shape:
    """A mapping with known keys."""

    def shape(node: Node, scope: Scope) -> Node:
        if not isinstance(node.value, dict):
            raise ValueError(f"must be a mapping, with keys such as {', '.join(list(fields)[:3])}")
        entries = {}
        for key, child in node.entries.items():
            if key in fields:
                entries[key] = conform(child, fields[key], scope.inside(key))
            elif not key.startswith("x-"):
                message = f"{key!r} is not a key of {scope.path or 'a Compose file'}; {suggest(key, fields)}"
                scope.findings.refuse("unknown-key", message, child.location)
        for key in required.split():
            entries.setdefault(key, Node(None, node.location, complaint=f"{scope.path} needs the key {key!r}"))
        return node.holding(entries)

    return shape


def mapping_of(item: Shape) -> Shape:
    def shape(node: Node, scope: Scope) -> Node:
        if not isinstance(node.value, dict):
            raise ValueError("must be a mapping")
        return node.holding({key: conform(child, item, scope.inside(key)) for key, child in node.entries.items()})

    return shape


def list_of(item: Shape, *, or_one: bool = False) -> Shape:
    def shape(node: Node, scope: Scope) -> Node:
        if or_one and isinstance(node.value, str):
            return node.holding([item(node, scope)])
        if not isinstance(node.value, list):
            raise ValueError("must be a list" + (", or one piece of text" if or_one else ""))
        return node.holding([conform(child, item, scope) for child in node.value])

    return shape


def keyed(items: Shape, identity: Callable[[Node], object]) -> Shape:
    """A list in which an item replaces an earlier one of the same identity, in this file or another."""

    def shape(node: Node, scope: Scope) -> Node:
        return node.holding(
            {
                str(item.value and identity(item)): item.holding(item.value, replaces=True) if item.value else item
                for item in items(node, scope).value
            }
        )

    return shape


def short_or(long: Shape, expand: Callable[[Node], Node]) -> Shape:
    """A mapping, or text that stands for one."""
    return lambda node, scope: long(expand(node) if isinstance(node.value, str) else node, scope)


def replacing(shape: Shape) -> Shape:
    return lambda node, scope: node.holding(shape(node, scope).value, replaces=True)

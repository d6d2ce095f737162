"""A later file over an earlier one, once both have their long form."""

from collections.abc import Iterable, Iterator

from envclone.load.compose.node import Node

KeyPath = tuple[str, ...]


def merge(base: Node, over: Node) -> Node:
    if over.replaces or base.value is None:
        return over
    if over.value is None:
        return base
    if isinstance(base.value, dict) and isinstance(over.value, dict):
        entries = dict(base.entries)
        for key, node in over.entries.items():
            entries[key] = merge(entries[key], node) if key in entries else node
        return base.holding(entries)
    if isinstance(base.value, list) and isinstance(over.value, list):
        return base.holding(base.value + over.value)
    return over


def take_tags(node: Node, cleared: list[KeyPath], path: KeyPath = ()) -> Node:
    """Drop what is tagged !reset. Its path, and that of each !override, is added to `cleared`."""
    if isinstance(node.value, list):
        return node.holding([take_tags(item, [], path) for item in node.value if item.tag != "!reset"])
    if not isinstance(node.value, dict):
        return node
    entries = {}
    for key, child in node.entries.items():
        if child.tag in ("!reset", "!override"):
            cleared.append((*path, key))
        if child.tag != "!reset":
            entries[key] = take_tags(child, cleared, (*path, key))
    return node.holding(entries)


def without(node: Node, paths: Iterable[KeyPath]) -> Node:
    below: dict[str, list[KeyPath]] = {}
    for path in paths:
        if path[0] in node.entries:
            below.setdefault(path[0], []).append(path[1:])
    if not below:
        return node
    kept = ((key, child, below.get(key, [])) for key, child in node.entries.items())
    return node.holding({key: without(child, rest) for key, child, rest in kept if () not in rest})


def incomplete(node: Node) -> Iterator[Node]:
    """The values that no file supplied."""
    if node.complaint:
        yield node
    for child in node.value if isinstance(node.value, list) else node.entries.values():
        yield from incomplete(child)

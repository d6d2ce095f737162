"""A value of a Compose file that keeps its place through interpolation and merging."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from envclone.model.errors import Location


@dataclass(slots=True)
class Node:
    """Never changed once made, since aliases and `extends` share it."""

    value: Any
    """A dict or a list of nodes, or a plain value. A tuple is a plain value."""
    location: Location
    tag: str | None = None
    written: str | None = None
    """The text before interpolation. Messages show this, since a variable may hold a secret."""
    replaces: bool = False
    """It takes the place of an earlier file's value, where others are merged with it."""
    complaint: str | None = None
    """What is wrong, unless another file supplies the value."""

    def holding(self, value: Any, *, replaces: bool = False) -> "Node":
        return Node(value, self.location, self.tag, self.written, replaces)

    @property
    def entries(self) -> dict[str, "Node"]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def members(self) -> list["Node"]:
        """The items of a list, or the values of a mapping, without those that are null."""
        nodes = self.value if isinstance(self.value, list) else self.entries.values()
        return [node for node in nodes if node.value is not None]

    def child(self, *keys: str) -> "Node":
        """What is at those keys, or a null in the nearest place."""
        node = self
        for key in keys:
            node = node.entries.get(key) or Node(None, node.location)
        return node

    def get(self, *keys: str) -> Any:
        return self.child(*keys).value

    def values(self, *keys: str) -> tuple[Any, ...]:
        return tuple(node.value for node in self.child(*keys).members)

    def filled(self, variables: Mapping[str, str]) -> dict[str, str]:
        """A mapping of variables, where one that is only named takes its value from `variables` or is left out."""
        values = {
            name: variables.get(name) if node.value is None else node.value for name, node in self.entries.items()
        }
        return {name: value for name, value in values.items() if value is not None}

    def find(self, *pattern: str) -> Iterator["Node"]:
        """The nodes that match, where * is any key or item."""
        if not pattern:
            yield self
        elif pattern[0] == "*":
            for member in self.members:
                yield from member.find(*pattern[1:])
        elif pattern[0] in self.entries:
            yield from self.entries[pattern[0]].find(*pattern[1:])

    def size(self) -> int:
        children = self.value if isinstance(self.value, list) else self.entries.values()
        return 1 + sum(child.size() for child in children)

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        return [node.plain() for node in self.value] if isinstance(self.value, list) else self.value

    def shown(self) -> str:
        if self.written is not None:
            return f"the value of {self.written[:80]!r}"
        return repr(self.value[:80] if isinstance(self.value, str) else self.value)


def record(at: Node, **values: Any) -> Node:
    """The long form of a shorthand. What is None is left out."""
    entries = {
        key: record(at, **value) if isinstance(value, dict) else at.holding(value)
        for key, value in values.items()
        if value is not None
    }
    return at.holding(entries)

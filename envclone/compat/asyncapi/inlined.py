"""A schema that is no JSON Schema, with each `$ref` replaced by what it names."""

from functools import cached_property
from typing import Any

from envclone.compat.limits import MOST_NESTING, MOST_VALUES, Undecided
from envclone.compat.references import Keys, Node
from envclone.compat.side import Side
from envclone.model.errors import InputError


class Inlined(Side):
    """Places and errors are those of the original."""

    def __init__(self, node: Node) -> None:
        self._node, self._left = node, MOST_VALUES
        super().__init__(self._copy(node, depth=0))

    @cached_property
    def name(self) -> str:
        return self._node.place

    @property
    def has_lines(self) -> bool:
        return True

    def place(self, *keys: str | int) -> str:
        return self._node_at(keys).place

    def error(self, code: str, message: str, *keys: str | int) -> InputError:
        return self._node_at(keys).error(message, code)

    def _copy(self, node: Node, depth: int) -> Any:
        self._left -= 1
        if self._left < 0 or depth > MOST_NESTING:
            raise Undecided(f"{self.name} passes the limit of {MOST_VALUES:,} values or {MOST_NESTING} levels")
        node = node.resolved()
        if isinstance(node.value, dict):
            return {key: self._copy(member, depth + 1) for key, member in node.members()}
        if isinstance(node.value, list):
            return [self._copy(element, depth + 1) for element in node.elements()]
        return node.value

    def _node_at(self, keys: Keys) -> Node:
        node = self._node.resolved()
        for key in keys:
            is_item = isinstance(key, int) and isinstance(node.value, list)
            node = (node.child(key, node.value[key]) if is_item else node.get(str(key))).resolved()
        return node

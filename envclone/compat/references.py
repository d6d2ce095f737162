"""Walking a document that may span several files, along its `$ref`s. Nothing is fetched."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from envclone.compat.limits import Undecided
from envclone.compat.side import Side
from envclone.model.errors import InputError
from envclone.model.suggest import suggest

Keys = tuple[str | int, ...]
KIND_NAMES = {dict: "a mapping", list: "a list", str: "text", bool: "true or false"}


class Node:
    """A value with the place where it was written. A key that is absent gives a node whose value is None."""

    __slots__ = ("_files", "keys", "side", "value")

    def __init__(self, side: Side, keys: Keys, value: Any, files: "_Files") -> None:
        self.side, self.keys, self.value, self._files = side, keys, value, files

    @property
    def identity(self) -> tuple[Side, Keys]:
        return self.side, self.keys

    @property
    def pointer(self) -> str:
        return "#" + "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in self.keys)

    @property
    def place(self) -> str:
        """The file and line, or the side's name and a pointer when there is no file."""
        return self.side.place(*self.keys) if self.side.has_lines else f"{self.side.name} at {self.pointer}"

    @property
    def file_root(self) -> "Node":
        return Node(self.side, (), self.side.data, self._files)

    def error(self, message: str, code: str = "bad-schema") -> InputError:
        return self.side.error(code, message if self.side.has_lines else f"at {self.pointer}: {message}", *self.keys)

    def holding(self, value: Any) -> "Node":
        """Another value in this place. Nodes inside it keep their own places."""
        return Node(self.side, self.keys, value, self._files)

    def child(self, key: str | int, value: Any) -> "Node":
        return value if isinstance(value, Node) else Node(self.side, (*self.keys, key), value, self._files)

    def get(self, key: str) -> "Node":
        return self.child(key, self.value.get(key) if isinstance(self.value, dict) else None)

    def expect(self, kind: type, default: Any = None) -> Any:
        """The value, which is bad input unless it is a `kind`, or is absent and has a default."""
        if self.value is None and default is not None:
            return default
        if not isinstance(self.value, kind):
            name = repr(self.keys[-1]) if self.keys and isinstance(self.keys[-1], str) else "this"
            given = "is missing" if self.value is None else f"is {self.value!r:.60}"
            raise self.error(f"{name} {given}; it must be {KIND_NAMES[kind]}")
        return self.value

    def members(self) -> Iterator[tuple[str, "Node"]]:
        """Of a mapping, which may be absent."""
        return ((str(key), self.child(key, value)) for key, value in self.expect(dict, {}).items())

    def elements(self) -> list["Node"]:
        """Of a list, which may be absent."""
        return [self.child(index, value) for index, value in enumerate(self.expect(list, []))]

    def resolved(self) -> "Node":
        """The end of the chain of `$ref`s that starts here. What stands beside a `$ref` is passed over."""
        node, seen = self, set()
        while isinstance(node.value, dict) and "$ref" in node.value:
            node = node.target()
            if node.identity in seen:
                raise self.error("this $ref leads back to itself", "bad-reference")
            seen.add(node.identity)
        return node

    def target(self) -> "Node":
        """What this node's `$ref` names. A node in the place of its text is taken to be that target."""
        written = self.value["$ref"]
        return written if isinstance(written, Node) else self.get("$ref").follow(self.get("$ref").expect(str))

    def follow(self, reference: str) -> "Node":
        """What a reference that is written here names. Raises `Undecided` if that is not at hand."""
        address, _, fragment = reference.partition("#")
        starts = [self._resource(address)] if address else self._enclosing_resources()
        if fragment and not fragment.startswith("/"):
            if anchored := self._files.named(starts[-1].file_root).get(f"#{fragment}"):
                return anchored
            raise self.error(f"{reference!r} leads to nothing; a pointer starts with '#/'", "bad-reference")
        for start in starts:
            node, missing = start._descend(tokens_of(fragment))
            if missing is None:
                return node
        choices = suggest(str(missing), map(str, node.value) if isinstance(node.value, dict) else ())
        raise self.error(f"{reference!r} leads to nothing, as there is no {missing!r}; {choices}", "bad-reference")

    def ancestors(self) -> list["Node"]:
        """The mappings of the file that hold this place, nearest first."""
        found, value = [], self.side.data
        for depth, key in enumerate(self.keys):
            if isinstance(value, dict):
                found.append(Node(self.side, self.keys[:depth], value, self._files))
                value = value.get(key)
            elif isinstance(value, list) and isinstance(key, int) and key < len(value):
                value = value[key]
            else:
                break
        return found[::-1]

    def _enclosing_resources(self) -> list["Node"]:
        """Under an `$id`, `#` is that schema. Many authors still mean the file, so that is tried next."""
        return [*(node for node in self.ancestors() if isinstance(node.value.get("$id"), str)), self.file_root]

    def _descend(self, tokens: list[str]) -> tuple["Node", str | None]:
        """As far as the tokens lead, and the first that leads nowhere."""
        node = self
        for token in tokens:
            if isinstance(node.get("$ref").value, str) and token not in node.value:
                node = self._files.passed(node)
            value, number = node.value, int(token) if token.isdecimal() and len(token) < 10 else None
            if isinstance(value, dict) and token in value:
                node = node.child(token, value[token])
            elif number is not None and number in (range(len(value)) if isinstance(value, list) else _keys(value)):
                node = node.child(number, value[number])
            else:
                return node, token
        return node, None

    def _resource(self, address: str) -> "Node":
        try:
            is_remote = bool(urlsplit(address).scheme) or address.startswith("//")
        except ValueError:
            raise self.error(f"{address!r} is neither a path nor a URL", "bad-reference") from None
        path = None
        if self.side.path and not is_remote:
            path = Path(os.path.normpath(self.side.path.parent / unquote(address)))
            if os.path.isfile(path):  # noqa: PTH113 (this never raises)
                return self._files.root(path)
        if identified := self._files.named(self.file_root).get(address):
            return identified
        if path:
            raise self.error(
                f"$ref {address!r} names {self.side.beside(path).name}, which is no file", "missing-schema"
            )
        raise Undecided(f"{self.place} refers to {address}, which is not {'fetched' if is_remote else 'at hand'}")


class _Files:
    """The files of one document, each read once."""

    def __init__(self, first: Side) -> None:
        self._first = first
        self._sides = {Path(os.path.normpath(first.path)): first} if first.path else {}
        self._named: dict[Side, dict[str, Node]] = {}
        self._passing: set[object] = set()

    def passed(self, node: Node) -> Node:
        """What a `$ref` in the middle of a pointer names. Bundlers follow those, so split documents rely on it."""
        if node.identity in self._passing:
            raise node.error("this $ref leads back to itself", "bad-reference")
        self._passing.add(node.identity)
        try:
            return node.resolved()
        finally:
            self._passing.remove(node.identity)

    def root(self, path: Path) -> Node:
        if path not in self._sides:
            self._sides[path] = self._first.beside(path)
        return Node(self._sides[path], (), self._sides[path].data, self)

    def named(self, root: Node) -> dict[str, Node]:
        """The schemas of a file by `$id`, and by `#` and `$anchor`."""
        if root.side not in self._named:
            named = self._named[root.side] = {}
            nodes, seen = [root], set()
            for node in nodes:
                if not isinstance(node.value, dict | list) or id(node.value) in seen:
                    continue
                seen.add(id(node.value))
                for keyword, mark in (("$id", ""), ("$anchor", "#")):
                    if isinstance(name := node.get(keyword).value, str):
                        named.setdefault(mark + name.removesuffix("#"), node)
                nodes += node.elements() if isinstance(node.value, list) else (part for _, part in node.members())
        return self._named[root.side]


def tokens_of(pointer: str) -> list[str]:
    return [token.replace("~1", "/").replace("~0", "~") for token in unquote(pointer).split("/")[1:]]


def root_of(side: Side) -> Node:
    """The whole document, whatever the side's fragment. `root.follow("#" + side.fragment)` is the part."""
    return side.loaded(_root)


def _root(side: Side) -> Node:
    return Node(side, (), side.data, _Files(side))


def _keys(value: Any) -> Any:
    return value if isinstance(value, dict) else ()

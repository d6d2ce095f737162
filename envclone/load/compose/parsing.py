"""The documents of a Compose file as nodes, with anchors and merge keys resolved."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import yaml

from envclone.load.compose.events import yaml_events
from envclone.load.compose.findings import Findings
from envclone.load.compose.node import Node
from envclone.load.compose.scalars import plain_scalar
from envclone.load.documents import STANDARD_TAG
from envclone.model.errors import InputError, Location, Problem

TYPED_TAGS = {f"{STANDARD_TAG}{name}" for name in ("int", "float", "bool", "null", "timestamp")}


def parse_documents(text: str, name: str, findings: Findings) -> list[Node]:
    events = iter(yaml_events(text, name))
    builder = _Builder(events, name, findings)
    documents = [builder.node(next(events)) for event in events if isinstance(event, yaml.DocumentStartEvent)]
    for document in documents:
        if not isinstance(document.value, dict):
            raise InputError(Problem("syntax", "must be a mapping, with a key such as `services`", document.location))
    return documents


def _scalar(event: Any) -> object:
    if event.tag == f"{STANDARD_TAG}binary":
        with suppress(ValueError):
            return base64.b64decode(event.value).decode()
    if event.tag in TYPED_TAGS or not (event.style or event.tag):
        return plain_scalar(event.value)
    return event.value


class _Builder:
    def __init__(self, events: Iterator[Any], name: str, findings: Findings) -> None:
        self._events = events
        self._name = name
        self._findings = findings
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._values = 0  # With aliases expanded, which takes seconds to do.

    def node(self, event: Any, key_location: Location | None = None) -> Node:
        location = key_location or self._location(event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                message = f"*{event.anchor} names no earlier anchor; quote it if it is text"
                raise InputError(Problem("syntax", message, location))
            node, size = self._anchors[event.anchor]
            self._values += size
            self._findings.require_room("values", self._values, location)
            return replace(node, location=location)
        values_before = self._values
        self._values += 1
        value: object
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.node(item) for item in self._until(yaml.SequenceEndEvent)]
        else:
            value = self._mapping()
        node = Node(value, location, event.tag)
        if event.anchor:
            self._anchors[event.anchor] = node, self._values - values_before
        return node

    def _mapping(self) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for event in self._until(yaml.MappingEndEvent):
            key = self.node(event)
            self._values -= 1  # A key is not a value.
            if isinstance(key.value, dict | list):
                message = "a key must be text; quote a value that starts with { or ["
                raise InputError(Problem("syntax", message, key.location))
            name = getattr(event, "value", str(key.value))
            if not isinstance(key.value, str):
                self._findings.refuse("syntax", f"a key must be text; write {name!r} in quotes", key.location)
            if name in own:
                message = f"{name!r} is repeated; it is first on line {own[name].location.line}"
                self._findings.refuse("repeated-key", message, key.location)
            own[name] = value = self.node(next(self._events), key.location)
            if name == "<<":
                for source in value.value if isinstance(value.value, list) else [value]:
                    if not isinstance(source.value, dict):
                        raise InputError(Problem("syntax", "<< merges mappings only", key.location))
                    self._findings.spend("values", len(source.value), key.location)
                    merged |= {other: node for other, node in source.value.items() if other not in merged}
        own.pop("<<", None)
        return merged | own

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _location(self, event: Any) -> Location:
        return Location(self._name, event.start_mark.line + 1)

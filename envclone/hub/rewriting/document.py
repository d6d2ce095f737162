"""Finding what a path names in a JSON value, also inside text that holds more JSON."""

import json
import struct
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from envclone.faults.places import Having, Selector, Span, Step
from envclone.hub.rewriting.events import json_text

GONE = object()
"""Holds the place of what is deleted, so that the other slots of a list stay valid."""


class Slot(NamedTuple):
    holder: Any
    key: str | int
    location: tuple[str | int, ...]

    @property
    def value(self) -> Any:
        return self.holder[self.key]

    def child(self, key: str | int) -> "Slot":
        return Slot(self.value, key, (*self.location, key))


class _OpenedObject(dict[str, Any]):
    text: str


class _OpenedList(list[Any]):
    text: str


class _OpenedVector(list[Any]):
    """OpenAI's clients ask for embeddings as 32-bit floats in base64."""


def is_same(left: Any, right: Any) -> bool:
    """As JSON, where `true` is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(is_same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(is_same, left, right))
    return left is right or (isinstance(left, bool) == isinstance(right, bool) and bool(left == right))


def keys_of(value: Any) -> Sequence[str | int]:
    return list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()


class Document:
    """Changes `value` in place. Text that a path has entered stands as what it holds, until `closed`."""

    def __init__(self, value: Any) -> None:
        self.is_changed = False
        self._root = Slot([value], 0, ())
        self._needs_closing = False

    def find(self, steps: Iterable[Step]) -> list[Slot]:
        slots = [self._root]
        for step in steps:
            parents = self._with_descendants(slots) if step.at_any_depth else map(self.open, slots)
            found = (slot.child(key) for slot in parents for each in step.selectors for key in _keys(slot.value, each))
            slots = list({slot.location: slot for slot in found if slot.value is not GONE}.values())
        return slots

    def open(self, slot: Slot) -> Slot:
        text = slot.value
        if isinstance(text, str) and text.lstrip().startswith(("{", "[")):
            with suppress(ValueError):
                inner = json.loads(text)
                opened = _OpenedObject(inner) if isinstance(inner, dict) else _OpenedList(inner)
                opened.text, slot.holder[slot.key], self._needs_closing = text, opened, True
        return self.open_vector(slot)

    def open_vector(self, slot: Slot) -> Slot:
        if slot.key == "embedding" and isinstance(slot.value, str) and slot.value:
            with suppress(ValueError, struct.error):
                floats = struct.iter_unpack("<f", b64decode(slot.value, validate=True))
                slot.holder[slot.key], self._needs_closing = _OpenedVector(each for (each,) in floats), True
        return slot

    def read(self, slot: Slot) -> Any:
        """A copy, as it would be sent."""
        return _closed(slot.value)

    def put(self, slot: Slot, value: Any) -> None:
        is_new = isinstance(slot.holder, dict) and slot.key not in slot.holder
        if is_new or not is_same(self.read(slot), value):
            slot.holder[slot.key], self.is_changed = value, True
            self._needs_closing |= value is GONE

    def closed(self) -> Any:
        return self.read(self._root) if self._needs_closing else self._root.value

    def _with_descendants(self, slots: list[Slot]) -> Iterator[Slot]:
        waiting, seen = slots[::-1], set()
        while waiting:
            slot = self.open(waiting.pop())
            if (keys := keys_of(slot.value)) and slot.location not in seen:
                seen.add(slot.location)
                yield slot
                waiting += map(slot.child, reversed(keys))


def _closed(value: Any) -> Any:
    plain: Any
    if isinstance(value, dict):
        plain = {key: _closed(each) for key, each in value.items() if each is not GONE}
    elif isinstance(value, list):
        plain = [_closed(each) for each in value if each is not GONE]
    else:
        return value
    if isinstance(value, _OpenedVector):
        with suppress(OverflowError, struct.error):
            return b64encode(struct.pack(f"<{len(plain)}f", *plain)).decode()
    if not isinstance(value, _OpenedObject | _OpenedList):
        return plain
    return value.text if is_same(json.loads(value.text), plain) else json_text(plain, ensure_ascii=False)


def _keys(value: Any, selector: Selector) -> Sequence[str | int]:
    if selector is None:
        return keys_of(value)
    if isinstance(selector, Having):
        return [key for key in keys_of(value) if _has(value[key], selector) == selector.is_equal]
    if isinstance(selector, str):
        return [selector] if isinstance(value, dict) and selector in value else ()
    if not isinstance(value, list):
        return ()
    if isinstance(selector, Span):
        return () if selector.stride == 0 else range(len(value))[slice(*selector)]
    return [selector % len(value)] if -len(value) <= selector < len(value) else ()


def _has(value: Any, having: Having) -> bool:
    for key in having.keys:
        if not _keys(value, key):
            return False
        value = value[key]
    return is_same(value, having.value)

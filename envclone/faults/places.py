"""A JSON path as plain steps. The host parses it, since the hub has no library for that."""

from __future__ import annotations

from typing import NamedTuple


class Span(NamedTuple):
    """A slice of a list."""

    start: int | None
    stop: int | None
    stride: int | None


class Having(NamedTuple):
    """The children in which `keys` lead to `value`, or with `is_equal` false, those in which they do not."""

    keys: tuple[str | int, ...]
    value: str | float | bool | None
    is_equal: bool = True


Selector = str | int | Span | Having | None
"""None is the wildcard."""


class Step(NamedTuple):
    selectors: tuple[Selector, ...]
    at_any_depth: bool = False


class Place(str):
    """It is the path as written, so that reports and fingerprints need not know of steps."""

    steps: tuple[Step, ...]

    def __new__(cls, text: str, steps: tuple[Step, ...] = ()) -> Place:
        self = super().__new__(cls, text)
        self.steps = steps
        return self

"""Text and JSON with references in them, which the host has already found."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

Values = Callable[[str], Any]
"""Gives a reference's value. Items and saved values keep their JSON type."""


class Template(NamedTuple):
    written: str
    parts: tuple[str, ...]
    """Literal text at the even positions, and the names of references between."""

    def text(self, values: Values) -> str:
        return "".join(as_text(values(part)) if index % 2 else part for index, part in enumerate(self.parts))


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def filled(template: Any, values: Values) -> Any:
    """Of a JSON value in which some strings are templates."""
    if isinstance(template, dict):
        return {key: filled(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [filled(value, values) for value in template]
    if not isinstance(template, Template):
        return template
    parts = template.parts
    is_one_reference = len(parts) == 3 and not parts[0] and not parts[2]
    return values(parts[1]) if is_one_reference else template.text(values)

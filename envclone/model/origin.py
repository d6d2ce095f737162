"""Where each value of a file was written."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from envclone.model.errors import Location

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True, eq=False)
class Origin:
    file: str
    lines: Mapping[KeyPath, int] = field(default_factory=dict)

    def at(self, *keys: str | int) -> Location:
        """The line of that key, or of the nearest enclosing one that was written."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return Location(self.file, self.lines.get(keys, 0))


class Spelled(str):
    """A YAML scalar such as `1.10` or `True`: text as it was written, which also has a typed value."""

    value: object

    def __new__(cls, text: str, value: object = None) -> "Spelled":
        self = super().__new__(cls, text)
        self.value = value
        return self


def typed(data: object) -> object:
    """Return `data` with every Spelled scalar replaced by its typed value."""
    if isinstance(data, Spelled):
        return data.value
    if isinstance(data, dict):
        return {key: typed(value) for key, value in data.items()}
    if isinstance(data, list):
        return [typed(value) for value in data]
    return data

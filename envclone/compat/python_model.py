"""A pydantic model as a JSON Schema, read in a subprocess."""

from dataclasses import dataclass
from pathlib import Path

from envclone.compat.side import Side
from envclone.model.errors import Location


@dataclass(frozen=True)
class ModelSource:
    reference: str
    """`package.module:Model`"""
    folders: tuple[Path, ...]
    """Where it is imported from, nearest first: the service's working folder, its source's root, the project."""
    environments: tuple[Path, ...]
    """The same folders in the working tree, where a virtual environment may be."""
    location: Location | None = None


class ModelReader:
    def prepare(self, sources: list[ModelSource]) -> None:
        """Read many at once, in few processes."""

    def side(self, source: ModelSource, *, sending: bool) -> Side:
        """Raises `InputError` for a model that is not there, and `Undecided` for one that cannot be read here."""
        raise NotImplementedError

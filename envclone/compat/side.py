"""One side of a comparison: a file, a folder, or a document that the caller has parsed."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envclone.model.errors import InputError, Location, Problem

if TYPE_CHECKING:
    from envclone.load.documents import Document


@dataclass(frozen=True)
class Side:
    """A schema in any format. A file is read at most once, and only if its content is asked for."""

    given: Any
    unnamed: str = "the schema"

    @property
    def path(self) -> Path | None:
        return self.given if isinstance(self.given, Path) else None

    @property
    def name(self) -> str:
        return str(self.path) if self.path else self.unnamed

    @property
    def data(self) -> Any:
        return self._document.data if self.path else self.given

    @cached_property
    def _document(self) -> "Document":
        from envclone.load.documents import read_document

        return read_document(self.given, str(self.given))

    def require_present(self) -> None:
        if self.path and not self.path.exists():
            raise InputError(Problem("missing-schema", "there is no such schema file", Location(self.name)))

    def place(self, *keys: str | int) -> str:
        """The file and line of `keys`, or the side's name when it has no file."""
        return str(self._document.origin.at(*keys)) if self.path else self.name

    def error(self, code: str, message: str, *keys: str | int) -> InputError:
        """The error for a mistake at `keys`: with its line in a file, and with the side's name otherwise."""
        if self.path is None:
            return InputError(Problem(code, f"{self.name}: {message}"))
        location = Location(self.name) if self.path.is_dir() else self._document.origin.at(*keys)
        return InputError(Problem(code, message, location))

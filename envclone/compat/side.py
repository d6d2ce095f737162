"""One side of a comparison: a file, a folder, or a document that the caller has parsed."""

import os
from collections.abc import Callable
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from envclone.load.layout import file_and_fragment
from envclone.model.errors import InputError, Location, Problem

if TYPE_CHECKING:
    from envclone.load.documents import Document

Loaded = TypeVar("Loaded")
JSON_SUFFIXES = (".json", ".avsc", ".avpr")


class Side:
    """A schema in any format. A file is read at most once, and only if its content is asked for.

    Whatever a schema refers to is read through `beside`, so that `fingerprint` covers it.
    """

    def __init__(
        self, given: Any, unnamed: str = "the schema", *, fragment: str = "", naming: Callable[[Path], str] = str
    ) -> None:
        self.given = given
        self.path = given if isinstance(given, Path) else None
        self.fragment = fragment
        """What followed `#`: the one part of the file that is meant. `data` is still the whole."""
        self._unnamed, self._naming = unnamed, naming
        self._digests: dict[Path, bytes] = {}
        self._loaded: dict[object, object] = {}

    @cached_property
    def name(self) -> str:
        return self._naming(self.path) if self.path else self._unnamed

    @property
    def has_lines(self) -> bool:
        return self.path is not None

    @property
    def data(self) -> Any:
        """The parsed JSON or YAML. It is shared, so nothing may change it."""
        return self._document.data if self.path else self.given

    @cached_property
    def text(self) -> str:
        from envclone.load.documents import MOST_MEGABYTES
        from envclone.load.text import read_text

        if self.path is None:
            return cast(str, self.given)
        text = read_text(self.path, self.name, MOST_MEGABYTES)
        # A checkout may differ from its commit in line endings alone.
        self._digests[self.path] = blake2b(text.replace("\r\n", "\n").encode(), digest_size=16).digest()
        return text

    @cached_property
    def _document(self) -> "Document":
        from envclone.load.documents import parse_document

        return parse_document(self.text, self.name, is_json=self.given.suffix.lower() in JSON_SUFFIXES)

    def beside(self, path: Path) -> "Side":
        """A file that this one refers to, or that this folder holds."""
        other = Side(path, naming=self._naming)
        other._digests = self._digests
        return other

    def loaded(self, load: Callable[["Side"], Loaded]) -> Loaded:
        """`load(self)`, worked out once for all the edges that share this side."""
        if load not in self._loaded:
            self._loaded[load] = load(self)
        return cast(Loaded, self._loaded[load])

    def fingerprint(self) -> object:
        """Equal for two sides that have read the same, wherever their files are."""
        if self.path is None:
            return repr(self.given)
        files = ((os.path.relpath(path, self.path), digest) for path, digest in self._digests.items())
        return self.fragment, frozenset(files)

    def require_present(self) -> None:
        if self.path and not self._digests and not os.path.exists(self.path):  # noqa: PTH110 (this never raises)
            raise InputError(Problem("missing-schema", "there is no such schema file", Location(self.name)))

    def place(self, *keys: str | int) -> str:
        """The file and line of `keys`, or the side's name when it has no file."""
        return str(self._document.origin.at(*keys)) if self.path else self.name

    def error(self, code: str, message: str, *keys: str | int) -> InputError:
        """The error for a mistake at `keys`: with its line in a file, and with the side's name otherwise."""
        if self.path is None:
            return InputError(Problem(code, f"{self.name}: {message}"))
        return InputError(Problem(code, message, self._document.origin.at(*keys) if keys else Location(self.name)))


def split_fragment(written: str, folder: Path) -> tuple[Path, str]:
    name, fragment = file_and_fragment(written, folder)
    return folder / name, fragment

"""The files of one side, and where each of their imports leads."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from envclone.compat.limits import Undecided
from envclone.compat.protobuf.protoc import bundled_names
from envclone.compat.protobuf.source_text import Span, find_custom_options, find_imports
from envclone.compat.side import Side
from envclone.model.errors import InputError, Location, Problem

MOST_FILES = 5_000


@dataclass
class Source:
    shown: str
    staged: str
    """Its name for protoc. Imports are rewritten to it, so a file is one file under however many paths it is named."""
    text: str
    is_own: bool
    """Whether the user named it or its folder, as opposed to importing it."""
    imports: dict[Span, str | None] = field(default_factory=dict)
    """The staged name of each import, or None if it was not found."""

    @cached_property
    def custom_options(self) -> list[Span]:
        return find_custom_options(self.text)


def gather_sources(side: Side) -> list[Source]:
    files = _Files(side) if side.path else _Texts(side)
    sources: dict[str, Source] = {}
    keys: list[str] = []

    def add(key: str, *, is_own: bool) -> str:
        if key not in sources:
            if len(sources) == MOST_FILES:
                raise Undecided(f"{side.name} has more than the limit of {MOST_FILES:,} files")
            shown, text = files.read(key)
            # A copy of a well-known file stands in for the bundled one, which other bundled files import by name.
            copied = _well_known_name(key)
            # protoc takes a lone CR for a space, and so a comment would run to the end of the file.
            text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
            is_own = is_own and (not copied or len(files.own) == 1)
            sources[key] = Source(shown, copied or f"envclone-{len(sources)}.proto", text, is_own)
            keys.append(key)
        return sources[key].staged

    for key in files.own:
        add(key, is_own=True)
    for key in keys:
        for span in find_imports(sources[key].text):
            if found := files.find(span.value, key) or _only_ending(files.own, span.value, key):
                sources[key].imports[span] = add(found, is_own=False)
            else:
                sources[key].imports[span] = span.value if span.value in bundled_names() else None
    return list(sources.values())


def _well_known_name(key: str) -> str | None:
    name = key[key.rfind("google/protobuf/") :]
    return name if name in bundled_names() else None


def _only_ending(keys: list[str], imported: str, importer: str) -> str | None:
    """A folder may hold several import roots, such as proto/ and third_party/."""
    fitting = [key for key in keys if key.endswith(f"/{imported}") and key != importer]
    return fitting[0] if len(fitting) == 1 else None


class _Files:
    def __init__(self, side: Side) -> None:
        assert side.path
        self._side = side
        self._top = os.path.abspath(side.path)  # noqa: PTH100 (resolving would change the names shown)
        self._by_real_path: dict[str, str] = {}
        self._is_folder = side.path.is_dir()
        paths = _protos_under(self._top) if self._is_folder else [self._top]
        self.own = list(dict.fromkeys(map(self._key, paths)))
        if not self.own:
            raise InputError(Problem("bad-schema", "this folder holds no .proto file", Location(side.name)))

    def read(self, key: str) -> tuple[str, str]:
        assert self._side.path
        file = self._side
        if key != self._top:
            file = file.beside(Path(key if self._side.path.is_absolute() else os.path.relpath(key)))
        return file.name, file.text

    def find(self, imported: str, importer: str) -> str | None:
        for folder in self._import_roots(importer):
            path = os.path.normpath(folder / imported)
            if os.path.isfile(path) and path != importer:  # noqa: PTH113 (this never raises)
                return self._key(path)
        return None

    def _import_roots(self, importer: str) -> Iterator[Path]:
        if self._is_folder:
            yield Path(self._top)  # As it is for `protoc -I` and buf.
        for folder in Path(importer).parents:
            yield folder
            if os.path.lexists(folder / ".git"):
                return

    def _key(self, path: str) -> str:
        return self._by_real_path.setdefault(os.path.realpath(path), path)


def _protos_under(top: str) -> Iterator[str]:
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        for name in sorted(names):
            if name.lower().endswith(".proto") and not name.startswith("."):
                yield posixpath.join(folder, name)


class _Texts:
    def __init__(self, side: Side) -> None:
        given = side.given
        if isinstance(given, str):
            self._files = {"": (side.name, given)}
        elif isinstance(given, Mapping) and given and all(isinstance(text, str) for text in given.values()):
            self._files = {
                posixpath.normpath(str(name)): (f"{side.name}'s {name}", text) for name, text in given.items()
            }
        else:
            raise side.error("bad-schema", "protobuf is given as text, as {file name: text}, or as a Path")
        self.own = sorted(self._files)

    def read(self, key: str) -> tuple[str, str]:
        return self._files[key]

    def find(self, imported: str, importer: str) -> str | None:
        # As for protoc, the names are import paths first of all.
        paths = (posixpath.normpath(folder / imported) for folder in (Path(), *Path(importer).parents))
        return next((path for path in paths if path in self._files and path != importer), None)

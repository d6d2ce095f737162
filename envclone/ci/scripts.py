"""What the scripts of an experiment mention. They may be in any language, so only their words are read."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from envclone.ledger.home import Home
from envclone.runtimes.process.source import source_files

MOST_BYTES = 1 << 20


def words_of_scripts(named: Iterable[Path]) -> set[str]:
    """Of these files and folders, and of each of their neighbours that one of them mentions, and so on."""
    unread, words = set(named), set[str]()
    neighbours = {path for file in unread if file.is_file() for path in _entries(file.parent)} - unread
    while unread:
        words.update(word for place in unread for file in _files(place) for word in _words(file))
        unread = {path for path in neighbours if words.issuperset(re.findall(r"\w+", path.stem))}
        neighbours -= unread
    return words


def _entries(folder: Path) -> list[Path]:
    with suppress(OSError):
        return list(folder.iterdir())
    return []


def _files(place: Path) -> list[Path]:
    with suppress(OSError):
        return source_files(place, Home.of_user().path) if place.is_dir() else [place]
    return []


def _words(file: Path) -> list[str]:
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                content = opened.read(MOST_BYTES)
            return [] if b"\0" in content else re.findall(r"\w+", content.decode(errors="replace"))
    return []

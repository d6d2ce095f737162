"""A clone's ports and folder in stored text. Left as they are, a copy's queue URLs would lead to the original."""

import re
from collections.abc import Mapping, Sequence

FOLDER = "folder"
NOWHERE = "0"
"""The port of what the copy does not have."""


class Places:
    def __init__(self, ports: Mapping[str, int], folder: str) -> None:
        self._values = {name: str(port) for name, port in ports.items()} | {FOLDER: folder}
        self._names = {value: name for name, value in self._values.items()}
        hosts = [re.escape(host + colon) for host in ("localhost", "127.0.0.1") for colon in (":", "%3A")]
        after_host = "|".join(f"(?<={host})" for host in hosts)
        numbers = "|".join(map(str, ports.values()))
        self._pattern = re.compile(rf"((?:{after_host})(?:{numbers})(?!\d)|{re.escape(folder)})")
        self._folder = folder

    def split(self, text: str) -> list[str]:
        """Plain text and names of places by turns, starting and ending with text."""
        if "localhost" not in text and "127.0.0.1" not in text and self._folder not in text:
            return [text]
        return [self._names[part] if n % 2 else part for n, part in enumerate(self._pattern.split(text))]

    def join(self, parts: Sequence[str]) -> str:
        return "".join(self._values.get(part, NOWHERE) if n % 2 else part for n, part in enumerate(parts))

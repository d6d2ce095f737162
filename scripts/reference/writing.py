"""What the parts share: a fact, and a little Markdown."""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence

Fact = tuple[str, str]
"""A subject, and one thing that holds of it. A later release may add facts, and may withdraw none."""


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    if rows := list(rows):
        for row in (heading, ["---"] * len(heading), *rows):
            yield "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) + " |"
        yield ""


def code(*words: object) -> str:
    return ", ".join(f"`{word}`" for word in words)


def prose(docstring: str | None) -> Iterator[str]:
    """A paragraph that click is told not to wrap becomes a block."""
    for paragraph in filter(None, inspect.cleandoc(docstring or "").split("\n\n")):
        if paragraph.startswith("\b\n"):
            yield from ("```text", paragraph.removeprefix("\b\n"), "```", "")
        else:
            yield from (plain(paragraph), "")


def plain(text: str | None) -> str:
    """Outside backquotes, nothing is taken for markup."""
    parts = re.split("(`[^`]*`)", text or "")
    return "".join(part if part.startswith("`") else re.sub(r"([*<$~])", r"\\\1", part) for part in parts)


def requirement(subject: str, names: Iterable[str]) -> Fact:
    """As one fact, since to require one more is no addition."""
    return subject, f"requires {', '.join(sorted(names)) or 'nothing'}"

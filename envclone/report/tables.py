"""Plain columns for a terminal."""

from collections.abc import Iterator, Sequence

import click

COLOURS = {
    **{colour: colour for colour in ("green", "yellow", "red")},
    **dict.fromkeys(("held", "compatible", "ok", "running"), "green"),
    **dict.fromkeys(("refuted", "incompatible", "broken", "failed", "forsaken"), "red"),
    **dict.fromkeys(("invalid", "inconclusive", "unknown", "unchecked", "warning"), "yellow"),
}


def coloured(word: str) -> str:
    """click drops the colour when the output is not a terminal."""
    return click.style(word, fg=COLOURS.get(word.lower()), bold=word.isupper())


def table(rows: Sequence[Sequence[str]], indent: str = "") -> Iterator[str]:
    """Lines after the first of a row's last cell stand under that cell."""
    widths = [max(len(click.unstyle(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for *cells, last in rows:
        start = indent + "".join(
            cell + " " * (width - len(click.unstyle(cell)) + 2) for cell, width in zip(cells, widths, strict=False)
        )
        yield (start + last.replace("\n", "\n" + " " * len(click.unstyle(start)))).rstrip()


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"

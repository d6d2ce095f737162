"""The severities of faults and experiments."""

from collections.abc import Iterable

COLOURS = GREEN, YELLOW, RED = "green", "yellow", "red"


def rank(colour: str | None) -> int:
    """None is the colour of an experiment with no faults, and the lowest."""
    return -1 if colour is None else COLOURS.index(colour)


def worst(colours: Iterable[str | None]) -> str | None:
    return max(colours, key=rank, default=None)

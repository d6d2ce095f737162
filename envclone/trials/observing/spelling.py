"""Telling a declared value that is misspelt from one that a healthy system never gives."""

from collections.abc import Iterable, Sequence
from typing import Any

from envclone.trials.observing.measured import NotMeasurableError
from envclone.trials.observing.values import is_among

SHORTEST_WORD = 3
"""Of a shorter one a slip is another word, as `on` is of `no`."""


def require_spelt(key: str, declared: Sequence[Any], values: Iterable[Any]) -> None:
    """Refuses a word that never came, when one that is a slip away from it did, and is not declared itself."""
    words = {value for value in values if isinstance(value, str)}
    absent = [each for each in declared if isinstance(each, str) and each not in words]
    for word in absent:
        if any(_is_slip(word, other) and not is_among(other, declared) for other in words):
            raise NotMeasurableError(f"`{key}` lists {word!r}, which never came, though a word much like it did")


def _is_slip(word: str, other: str) -> bool:
    """They differ in case, or by one letter that is added, dropped, changed or swapped with the next."""
    shorter, longer = sorted((word.casefold(), other.casefold()), key=len)
    if shorter == longer:
        return True
    if len(longer) < SHORTEST_WORD or len(longer) - len(shorter) > 1:
        return False
    at = next((place for place, letter in enumerate(shorter) if letter != longer[place]), len(shorter))
    if longer[at].isdigit():
        return False  # Such as the levels `sev1` and `sev2`.
    if len(shorter) < len(longer):
        return shorter[at:] == longer[at + 1 :]
    is_swap = shorter[at : at + 2] == longer[at : at + 2][::-1] and shorter[at + 2 :] == longer[at + 2 :]
    return is_swap or shorter[at + 1 :] == longer[at + 1 :]

"""What the builders of each kind of value may ask of the search."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

from envclone.compat.limits import Budget
from envclone.compat.solver.formula import Formula


class Found(NamedTuple):
    """A value, boxed so that JSON `null` is not taken for "there is none"."""

    value: Any


class Finder(Protocol):
    """A builder that returns None without calling `doubt` claims a proof that no value exists."""

    budget: Budget
    doubts: list[str]

    def find(self, *goal: Formula, at: str | int | None = None) -> Found | None: ...

    def doubt(self, why: str) -> None: ...


def all_met(needs: Iterable[Callable[[], object]], finder: Finder) -> bool:
    """One need that surely cannot be met is a proof, whatever the doubts about the others."""
    known, met = len(finder.doubts), True
    for need in needs:
        before = len(finder.doubts)
        if not need():
            met = False
            if len(finder.doubts) == before:
                del finder.doubts[known:]
                return False
    if met:
        del finder.doubts[known:]
    return met

"""What the builders of each kind of value may ask of the search."""

from typing import Any, NamedTuple, Protocol

from envclone.compat.limits import Budget
from envclone.compat.solver.formula import Formula


class Found(NamedTuple):
    """A value, boxed so that JSON `null` is not taken for "there is none"."""

    value: Any


class Finder(Protocol):
    """A builder that returns None without calling `doubt` claims a proof that no value exists."""

    budget: Budget

    def find(self, *goal: Formula, at: str | int | None = None) -> Found | None: ...

    def doubt(self, why: str) -> None: ...

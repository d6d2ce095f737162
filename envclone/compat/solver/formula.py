"""Sets of JSON values, and the logic that combines them.

Formulas are compared by identity, which keeps hashing cheap. `Not` is the exception: the search makes it afresh,
and must recognise a goal that it has met before.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from functools import cached_property
from typing import Any

from envclone.compat.limits import Budget


class Kind(Flag):
    """The kinds of JSON value, the most natural witness first."""

    STRING = auto()
    INTEGER = auto()
    FRACTION = auto()
    TRUE = auto()
    FALSE = auto()
    OBJECT = auto()
    ARRAY = auto()
    NULL = auto()
    WHOLE_FLOAT = auto()  # such as 1.0, which is an integer in every draft but the fourth
    NUMBER = INTEGER | FRACTION | WHOLE_FLOAT


KIND_BY_TYPE = {str: Kind.STRING, int: Kind.INTEGER, dict: Kind.OBJECT, list: Kind.ARRAY, type(None): Kind.NULL}


def kind_of(value: Any) -> Kind:
    if isinstance(value, bool):
        return Kind.TRUE if value else Kind.FALSE
    return KIND_BY_TYPE.get(type(value)) or (Kind.FRACTION if value != int(value) else Kind.WHOLE_FLOAT)


class Formula:
    """A set of JSON values. It is no `ABC`, whose `isinstance` is several times slower."""

    @abstractmethod
    def accepts(self, value: Any, budget: Budget) -> bool: ...

    @abstractmethod
    def complement(self) -> "Formula":
        """The other values, with the negation pushed one level in."""

    def __invert__(self) -> "Formula":
        return Not(self)


@dataclass(frozen=True)
class Not(Formula):
    inner: Formula

    def accepts(self, value: Any, budget: Budget) -> bool:
        return not self.inner.accepts(value, budget)

    def complement(self) -> Formula:
        return self.inner

    def __invert__(self) -> Formula:
        return self.inner


@dataclass(frozen=True, eq=False)
class OfKind(Formula):
    kinds: Kind

    def accepts(self, value: Any, budget: Budget) -> bool:
        return kind_of(value) in self.kinds

    def complement(self) -> Formula:
        return OfKind(~self.kinds)


class AllOf(Formula):
    def __init__(self, *parts: Formula) -> None:
        self.parts = parts

    def accepts(self, value: Any, budget: Budget) -> bool:
        budget.spend()
        return all(part.accepts(value, budget) for part in self.parts)

    def complement(self) -> Formula:
        return AnyOf(*(~part for part in self.parts))


class AnyOf(Formula):
    def __init__(self, *parts: Formula) -> None:
        self.parts = parts

    def accepts(self, value: Any, budget: Budget) -> bool:
        budget.spend()
        return any(part.accepts(value, budget) for part in self.parts)

    def complement(self) -> Formula:
        return AllOf(*(~part for part in self.parts))


@dataclass(frozen=True, eq=False)
class Deferred(Formula):
    """A formula that is made when first needed, which is how recursion is written."""

    make: Callable[[], Formula]

    @cached_property
    def target(self) -> Formula:
        return self.make()

    def accepts(self, value: Any, budget: Budget) -> bool:
        return self.target.accepts(value, budget)

    def complement(self) -> Formula:
        return ~self.target


@dataclass(frozen=True, eq=False)
class Opaque(Formula):
    """A set that can be asked about one value at a time, and no more. `why` is the reason for an `unknown`."""

    test: Callable[[Any], bool]
    why: str

    def accepts(self, value: Any, budget: Budget) -> bool:
        budget.spend(10)
        return self.test(value)

    def complement(self) -> Formula:
        return Opaque(lambda value: not self.test(value), self.why)


ANYTHING: Formula = AllOf()
NOTHING: Formula = ~ANYTHING

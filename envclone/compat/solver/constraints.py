"""The formulas that limit one kind of value and let every other kind pass."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from envclone.compat.limits import Budget
from envclone.compat.solver.formula import NOTHING, AllOf, AnyOf, Formula, Kind, OfKind, kind_of


def exact(number: Any) -> Fraction:
    """A decimal fraction is taken as it is written, so that 0.3 is a multiple of 0.1."""
    return Fraction(repr(number) if isinstance(number, float) and not number.is_integer() else number)


class Constraint(Formula):
    kinds: Kind

    @abstractmethod
    def holds(self, value: Any, budget: Budget) -> bool: ...

    @abstractmethod
    def breaches(self) -> Iterable[Formula]:
        """Every way for a value of the right kind to fail."""

    def accepts(self, value: Any, budget: Budget) -> bool:
        return kind_of(value) not in self.kinds or self.holds(value, budget)

    def complement(self) -> Formula:
        return AllOf(OfKind(self.kinds), AnyOf(*self.breaches()))


@dataclass(frozen=True, eq=False, kw_only=True)
class Condition(Constraint):
    """A constraint whose only breach is the same constraint, turned round."""

    wanted: bool = True

    @abstractmethod
    def test(self, value: Any) -> bool: ...

    def holds(self, value: Any, budget: Budget) -> bool:
        return self.test(value) == self.wanted

    def breaches(self) -> Iterable[Formula]:
        yield replace(self, wanted=not self.wanted)


@dataclass(frozen=True, eq=False)
class Among(Condition):
    """One of some strings, or of some exact numbers. They are the keys of a mapping, to keep their order."""

    kinds: Kind
    values: Mapping[Any, None]

    def test(self, value: Any) -> bool:
        return (value if isinstance(value, str) else exact(value)) in self.values


@dataclass(frozen=True, eq=False)
class TextRule(Condition):
    """A keyword such as `pattern` or `format`. `check` is None for a format that nothing here knows."""

    kinds = Kind.STRING
    keyword: str
    argument: str
    check: Callable[[str], bool] | None

    def test(self, value: Any) -> bool:
        return self.check is None or self.check(value)


@dataclass(frozen=True, eq=False)
class AtLeast(Condition):
    kinds = Kind.NUMBER
    limit: Fraction
    exclusive: bool

    def test(self, value: Any) -> bool:
        return exact(value) > self.limit if self.exclusive else exact(value) >= self.limit


@dataclass(frozen=True, eq=False)
class MultipleOf(Condition):
    kinds = Kind.NUMBER
    divisor: Fraction

    def test(self, value: Any) -> bool:
        return exact(value) % self.divisor == 0


@dataclass(frozen=True, eq=False)
class LongerThan(Condition):
    """More than `size` characters, items or properties."""

    kinds: Kind
    size: int

    def test(self, value: Any) -> bool:
        return len(value) > self.size


@dataclass(frozen=True, eq=False)
class Distinct(Condition):
    kinds = Kind.ARRAY

    def test(self, value: Any) -> bool:
        return len(set(map(_identity, value))) == len(value)


@dataclass(frozen=True, eq=False)
class Prefix(Constraint):
    """What the items at some indexes must be, if the array is that long."""

    kinds = Kind.ARRAY
    items: Mapping[int, Formula]

    def holds(self, value: Any, budget: Budget) -> bool:
        return all(item.accepts(value[index], budget) for index, item in self.items.items() if index < len(value))

    def breaches(self) -> Iterable[Formula]:
        return (AllOf(LongerThan(Kind.ARRAY, index), Prefix({index: ~item})) for index, item in self.items.items())


@dataclass(frozen=True, eq=False)
class Count(Constraint):
    """How many of the items from index `start` on are in `items`."""

    kinds = Kind.ARRAY
    items: Formula
    least: int = 0
    most: int | None = None
    start: int = 0

    def holds(self, value: Any, budget: Budget) -> bool:
        # A long witness repeats a few items, so each is judged once.
        items = value[self.start :]
        accepted = {key: self.items.accepts(item, budget) for key, item in {id(item): item for item in items}.items()}
        count = sum(accepted[id(item)] for item in items)
        return self.least <= count and (self.most is None or count <= self.most)

    def breaches(self) -> Iterable[Formula]:
        if self.least:
            yield replace(self, least=0, most=self.least - 1)
        if self.most is not None:
            yield replace(self, least=self.most + 1, most=None)


@dataclass(frozen=True, eq=False)
class Required(Constraint):
    kinds = Kind.OBJECT
    names: tuple[str, ...]

    def holds(self, value: Any, budget: Budget) -> bool:
        return all(name in value for name in self.names)

    def breaches(self) -> Iterable[Formula]:
        return (Properties({name: NOTHING}) for name in self.names)


@dataclass(frozen=True, eq=False)
class Properties(Constraint):
    """What some properties must be, if they are there."""

    kinds = Kind.OBJECT
    values: Mapping[str, Formula]

    def holds(self, value: Any, budget: Budget) -> bool:
        return all(self.values[name].accepts(member, budget) for name, member in value.items() if name in self.values)

    def breaches(self) -> Iterable[Formula]:
        return (AllOf(Required((name,)), Properties({name: ~member})) for name, member in self.values.items())


@dataclass(frozen=True, eq=False)
class EveryMember(Constraint):
    """Each property whose name is in `names` has a value in `values`."""

    kinds = Kind.OBJECT
    names: Formula
    values: Formula

    def holds(self, value: Any, budget: Budget) -> bool:
        return all(self.values.accepts(value[name], budget) for name in value if self.names.accepts(name, budget))

    def breaches(self) -> Iterable[Formula]:
        yield SomeMember(self.names, ~self.values)


@dataclass(frozen=True, eq=False)
class SomeMember(Constraint):
    """A property whose name is in `names` has a value in `values`."""

    kinds = Kind.OBJECT
    names: Formula
    values: Formula

    def holds(self, value: Any, budget: Budget) -> bool:
        return any(self.values.accepts(value[name], budget) for name in value if self.names.accepts(name, budget))

    def breaches(self) -> Iterable[Formula]:
        yield EveryMember(self.names, ~self.values)


def size_range(constraints: Iterable[Constraint]) -> tuple[int, float]:
    """The least and the greatest size that the constraints leave."""
    sizes = [constraint for constraint in constraints if isinstance(constraint, LongerThan)]
    least = max((size.size + 1 for size in sizes if size.wanted), default=0)
    return least, min((size.size for size in sizes if not size.wanted), default=float("inf"))


def _identity(value: Any) -> object:
    """A key under which values are equal as JSON has it: 1 is 1.0, and neither is true."""
    if isinstance(value, list):
        return tuple(map(_identity, value))
    if isinstance(value, dict):
        return frozenset((name, _identity(member)) for name, member in value.items())
    return kind_of(value) if isinstance(value, bool) else value

"""The names that a part of a query can see."""

from dataclasses import dataclass, field
from decimal import Decimal

from envclone.compat.sql.catalog import Column, Relation
from envclone.compat.sql.types import SqlType


@dataclass(frozen=True)
class Value:
    """What is known of an expression. `Value()` is nothing: a placeholder, or the result of a function."""

    type: SqlType | None = None
    constant: str | Decimal | bool | None = None
    """A string has no type until it meets one."""
    is_null: bool = False
    column: Column | None = None

    def __str__(self) -> str:
        if self.column and self.type:
            return f"column {self.column.name!r} ({self.type.name}, {self.column.place})"
        if self.constant is not None:
            return repr(self.constant[:40]) if isinstance(self.constant, str) else str(self.constant).lower()[:40]
        return f"a value of type {self.type.name}" if self.type else "a value"


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    value: Value = field(default_factory=Value)


@dataclass(eq=False)
class Source:
    """A table, a view or the result of a query."""

    fields: list[Field] = field(default_factory=list)
    alias: str = ""
    relation: Relation | None = None
    unlisted: str | None = None
    """Set when it may have other columns: why they are not known, or empty if that needs no saying."""
    is_variable: bool = False
    """A record in stored code, whose fields cannot be named without it."""

    def __str__(self) -> str:
        return str(self.relation) if self.relation else repr(self.alias) if self.alias else "the subquery"

    @property
    def starred(self) -> list[Field]:
        return [one for one in self.fields if not (one.value.column and one.value.column.invisible)]


@dataclass
class Scope:
    parent: "Scope | None" = None
    sources: list[Source] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    """What a bare name can mean: the fields of the sources, with those of USING merged."""
    ctes: dict[str, Source] = field(default_factory=dict)
    aliases: list[Field] = field(default_factory=list)
    """The select list, where the engine lets this clause see it."""

    def add(self, other: "Scope") -> None:
        self.sources += other.sources
        self.fields += other.fields

    def outward(self) -> list["Scope"]:
        return [self, *self.parent.outward()] if self.parent else [self]


def scope_of(source: Source, parent: Scope | None = None) -> Scope:
    return Scope(parent, [source], list(source.fields))

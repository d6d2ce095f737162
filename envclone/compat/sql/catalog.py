"""What a database holds once its DDL has run, and where each part was declared or removed."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from envclone.compat.limits import Budget
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.signatures import Signature
from envclone.compat.sql.statements import Statement
from envclone.compat.sql.tokens import Token
from envclone.compat.sql.types import SqlType

Name = tuple[str, str]
"""A schema, and a name in it."""
DEFAULT_SCHEMAS = {Dialect.POSTGRES: "public", Dialect.MYSQL: "", Dialect.SQLITE: "main"}


@dataclass(eq=False)
class Column:
    name: str
    type: SqlType | None
    place: str
    """Where it was last declared or altered."""
    not_null: bool = False
    has_default: bool = False
    automatic: bool = False
    """AUTO_INCREMENT, or SQLite's rowid: NULL asks for the next number."""
    computed: bool = False
    always_identity: bool = False
    invisible: bool = False


@dataclass(eq=False)
class Constraint:
    kind: str
    """primary, unique, exclusion or check."""
    name: str
    place: str
    columns: dict[str, Column]
    """By the names that they had then."""
    expressions: list[list[Token]] = field(default_factory=list)
    """The parts of a key that are not plain columns."""
    condition: list[Token] = field(default_factory=list)
    """Of a check, or of a partial index."""
    deferrable: bool = False
    is_index: bool = False


@dataclass(eq=False)
class Relation:
    schema: str
    name: str
    statement: Statement
    kind: str = "table"
    """table, view or materialized view."""
    columns: dict[str, Column] = field(default_factory=dict)
    constraints: list[Constraint] = field(default_factory=list)
    gone: dict[str, str] = field(default_factory=dict)
    """What became of each column that it no longer has."""
    gone_keys: list[tuple[Constraint, str]] = field(default_factory=list)
    triggers: dict[str, str] = field(default_factory=dict)
    """The place of each one that runs before a write, or instead of it."""
    actions: dict[str, "Trigger"] = field(default_factory=dict)
    """Every trigger whose code a migration can leave behind. SQLite keeps its own in step."""
    doubts: list[str] = field(default_factory=list)
    parents: list["Relation"] = field(default_factory=list)
    has_heirs: bool = False
    hidden: tuple[str, ...] = ()
    """The engine's own columns, which `*` leaves out."""
    strict: bool = False
    temporary: bool = False
    body: Statement | None = None
    """The query of a view."""
    selected: list[str] = field(default_factory=list)
    """The names that its query gave."""
    uses: set["Relation | Column"] = field(default_factory=set)

    @property
    def place(self) -> str:
        return self.statement.place

    def inherit(self, parent: "Relation") -> None:
        self.parents.append(parent)
        parent.has_heirs = True

    @property
    def primary_key(self) -> list[Column]:
        return [column for one in self.constraints if one.kind == "primary" for column in one.columns.values()]

    @property
    def rowid_alias(self) -> Column | None:
        """The column that SQLite would number by itself."""
        key = self.primary_key
        return key[0] if len(key) == 1 and key[0].type and key[0].type.name == "integer" else None

    def __str__(self) -> str:
        return f"{self.kind} {self.name!r} ({self.place})"


@dataclass(eq=False)
class Routine:
    schema: str
    name: str
    place: str
    body: list[Token]
    signature: Signature | None = None
    returns: dict[str, Column] | Relation | None = None

    def __str__(self) -> str:
        return f"function {self.name!r} ({self.place})"


@dataclass(eq=False)
class Trigger:
    name: str
    place: str
    table: Relation
    events: set[str]
    body: list[Token]

    def __str__(self) -> str:
        return f"trigger {self.name!r} ({self.place})"


class Catalog:
    def __init__(self, name: str, dialect: Dialect, budget: Budget, is_assumed: bool = False) -> None:
        self.name, self.dialect = name, dialect
        self.budget = budget
        self.is_assumed = is_assumed
        """Nothing told which engine it is."""
        self.home = DEFAULT_SCHEMAS[dialect]
        self.search_path = [self.home]
        self.client_path = [self.home]
        """The search path that a new connection has."""
        self.relations: dict[Name, Relation] = {}
        self.gone: dict[Name, str] = {}
        self.types: dict[Name, Column] = {}
        """Each as a column of that type would start out, since a domain has a default and NOT NULL."""
        self.gone_types: dict[str, str] = {}
        self.routines: dict[str, list[Routine]] = {}
        """The overloads of each name, which is in lower case."""
        self.gone_routines: dict[str, str] = {}
        self.doubted_routines: dict[str, str] = {}
        self.extensions: set[str] = set()
        self.gone_extensions: dict[str, str] = {}
        self.is_for_client = False
        self.maybe: dict[str, str] = {}
        """Names in lower case that an unread statement may have created; "*" stands for any."""

    def for_client(self, budget: Budget) -> "Catalog":
        """A copy to which a consumer can add its temporary tables and its search path."""
        other = Catalog(self.name, self.dialect, budget)
        vars(other).update({name: dict(part) if isinstance(part, dict) else part for name, part in vars(self).items()})
        other.search_path, other.budget, other.is_for_client = self.client_path, budget, True
        return other

    def candidates(self, name: Name) -> list[Name]:
        return [name] if name[0] else [(schema, name[1]) for schema in ("pg_temp", *self.search_path)]

    def placed(self, name: Name) -> Name:
        """Where CREATE puts it."""
        return name[0] or next(iter(self.search_path), self.home), name[1]

    def find(self, name: Name) -> Relation | None:
        return next((self.relations[key] for key in self.candidates(name) if key in self.relations), None)

    def find_type(self, name: Name) -> Column | None:
        return next((self.types[key] for key in self.candidates(name) if key in self.types), None)

    def add(self, relation: Relation) -> None:
        key = (relation.schema, relation.name)
        self.relations[key] = relation
        self.gone.pop(key, None)

    def remove(self, relation: Relation, story: str) -> None:
        key = (relation.schema, relation.name)
        if self.relations.pop(key, None):
            self.gone[key] = story

    def move(self, relation: Relation, name: Name, place: str) -> None:
        shown = name[1] if name[0] == relation.schema else ".".join(name)
        self.remove(relation, f"it was renamed to {shown!r} at {place}")
        relation.schema, relation.name = name
        self.add(relation)

    def drop(self, relation: Relation, place: str) -> None:
        self.remove(relation, f"it was dropped at {place}")
        self.drop_dependents(relation, place)
        for routine in [one for one in self.all_routines() if one.returns is relation]:
            self.drop_routine(routine, place)

    def all_routines(self) -> list[Routine]:
        return [one for overloads in self.routines.values() for one in overloads]

    def drop_routine(self, routine: Routine, place: str) -> None:
        self._remove_routine(routine, f"it was dropped at {place}")
        for view in self.relations.values():
            if view.body and any(token.content.lower() == routine.name.lower() for token in view.body.tokens):
                view.doubts.append(f"it may have gone with the function {routine.name!r}, dropped at {place}")

    def move_routine(self, routine: Routine, name: Name, place: str) -> None:
        self._remove_routine(routine, f"it was renamed to {'.'.join(name)!r} at {place}")
        routine.schema, routine.name = name
        self.routines.setdefault(routine.name.lower(), []).append(routine)

    def _remove_routine(self, routine: Routine, story: str) -> None:
        key = routine.name.lower()
        self.routines[key] = [one for one in self.routines[key] if one is not routine]
        self.gone_routines[key] = story

    def drop_dependents(self, used: Relation | Column, place: str) -> None:
        """PostgreSQL drops them too, or refuses. The other engines leave a view to fail when it is read."""
        if self.dialect is Dialect.POSTGRES:
            for other in [one for one in self.relations.values() if used in one.uses or used in one.parents]:
                self.drop(other, place)

    def family(self, relation: Relation) -> list[Relation]:
        """It, and the partitions and heirs that follow its changes."""
        found = [relation]
        for member in found:
            if member.has_heirs:
                found += [one for one in self.relations.values() if member in one.parents and one not in found]
        return found

    def doubt(self, names: Iterable[str], reason: str) -> None:
        """An unread statement may have changed whatever has one of these names."""
        named = {name.lower() for name in names}
        self.maybe = dict.fromkeys(sorted(named), reason) | self.maybe
        if "*" in named:
            self.doubted_routines |= dict.fromkeys(self.routines, reason)
        reached = {one for one in self.relations.values() if "*" in named or one.name.lower() in named}
        while more := {
            one for one in self.relations.values() if one not in reached and reached & {*one.uses, *one.parents}
        }:
            reached |= more
        for relation in reached:
            relation.doubts.append(reason)
        for (_, name), column in self.types.items():
            if name.lower() in named and column.type and column.type.enumeration:
                column.type.enumeration.doubts.append(reason)


def copied(columns: Iterable[Column]) -> dict[str, Column]:
    return {column.name: replace(column) for column in columns}

"""What is read from one side, once for all its edges, and the engine that two sides are read for."""

from collections.abc import Iterator
from functools import cached_property

from envclone.compat.limits import Budget, Undecided
from envclone.compat.side import Side
from envclone.compat.sql.catalog import Catalog
from envclone.compat.sql.ddl import apply_all
from envclone.compat.sql.dialects import DIALECT_BY_NAME, STATED, Dialect, likely_dialects, other_engine, plain_code
from envclone.compat.sql.files import read_scripts
from envclone.compat.sql.folders import unread_migrations
from envclone.compat.sql.statements import Statement, read_statements
from envclone.model.errors import InputError
from envclone.model.suggest import suggest


class SqlSide:
    def __init__(self, side: Side) -> None:
        self.name, self.scripts = side.name, read_scripts(side)
        self.unread = unread_migrations(side)
        if side.fragment and side.fragment.lower() not in DIALECT_BY_NAME:
            raise side.error("bad-schema", _not_a_dialect(f"#{side.fragment}"))
        stated = [DIALECT_BY_NAME[side.fragment.lower()]] if side.fragment else list(self._stated_in_comments())
        self.stated = stated[0] if stated else None
        self._statements: dict[Dialect, list[Statement]] = {}
        self._catalogs: dict[tuple[Dialect, bool], Catalog] = {}

    @cached_property
    def likely(self) -> tuple[Dialect, ...]:
        if self.stated:
            return (self.stated,)
        code = plain_code(script.text for script in self.scripts)
        if engine := other_engine(code):
            raise Undecided(f"{self.name} is written for {engine}; PostgreSQL, MySQL and SQLite are read")
        return likely_dialects(code)

    def readable(self, dialects: tuple[Dialect, ...]) -> tuple[Dialect, ...]:
        """From the first of these in which its quotes and brackets close."""
        errors = []
        for index, dialect in enumerate(dialects):
            try:
                self.statements(dialect)
            except InputError as error:
                errors.append(error)
            else:
                return dialects[index:]
        raise errors[0]

    def statements(self, dialect: Dialect) -> list[Statement]:
        if dialect not in self._statements:
            self._statements[dialect] = [one for script in self.scripts for one in read_statements(script, dialect)]
        return self._statements[dialect]

    def catalog(self, dialect: Dialect, is_assumed: bool, budget: Budget) -> Catalog:
        if self.unread:
            others = f" and {len(self.unread) - 1} more" if self.unread[1:] else ""
            raise Undecided(f"only .sql migrations are read, and not {self.unread[0]}{others}; compare against a dump")
        if (dialect, is_assumed) not in self._catalogs:
            empty = Catalog(self.name, dialect, budget, is_assumed)
            self._catalogs[dialect, is_assumed] = apply_all(self.statements(dialect), empty)
        return self._catalogs[dialect, is_assumed]

    def _stated_in_comments(self) -> Iterator[Dialect]:
        first = None
        for script in self.scripts:
            for found in STATED.finditer(script.text):
                line, dialect = script.text.count("\n", 0, found.start()) + 1, DIALECT_BY_NAME.get(found[1].lower())
                if dialect is None:
                    raise script.error(_not_a_dialect(found[1]), line)
                if dialect is not (first := first or dialect):
                    raise script.error(f"this says {dialect.engine}, and an earlier line says {first.engine}", line)
                yield dialect


def _not_a_dialect(written: str) -> str:
    return f"{written!r} is not an SQL dialect; {suggest(written, [one.value for one in Dialect])}"


def dialects_of(consumer: SqlSide, producer: SqlSide) -> tuple[Dialect, ...]:
    """The engines that it may be, the strictest first. The producer's DDL says more than the queries do."""
    if consumer.stated and producer.stated and consumer.stated is not producer.stated:
        engines = f"{consumer.name} is for {consumer.stated.engine} and {producer.name} for {producer.stated.engine}"
        raise Undecided(f"{engines}; write both sides for one engine")
    if consumer.stated:
        return consumer.likely
    shared = tuple(one for one in producer.likely if one in consumer.likely)
    return consumer.readable(producer.readable(shared or producer.likely))

"""The DDL of types, schemas and triggers."""

from dataclasses import replace

from envclone.compat.sql.alterations import drop_column, drop_constraint
from envclone.compat.sql.catalog import Catalog, Column, Name, Relation, Trigger
from envclone.compat.sql.cursor import Cursor
from envclone.compat.sql.definitions import read_column
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.types import Enumeration, SqlType


def create_type(cursor: Cursor, catalog: Catalog) -> None:
    name, place = catalog.placed(cursor.path()), cursor.statement.place
    kind = SqlType(name[1], "other")
    if cursor.take("AS ENUM"):
        labels = [item.next().content for item in cursor.group().items()]
        kind = SqlType(name[1], "enum", enumeration=Enumeration(labels, place))
    catalog.types.setdefault(name, Column("", kind, place))
    catalog.gone_types.pop(name[1], None)


def create_domain(cursor: Cursor, catalog: Catalog) -> None:
    name = cursor.path()
    written = [cursor.tokens[cursor.index - 1], *cursor.rest[cursor.peek() == "AS" :]]
    holder = Relation("", name[1], cursor.statement)
    column = read_column(Cursor(cursor.statement, cursor.dialect, written), holder, catalog)
    if column.type and holder.constraints:
        column.type = replace(column.type, name=name[1], has_check=True)
    catalog.types[catalog.placed(name)] = column


def alter_type(cursor: Cursor, catalog: Catalog) -> None:
    written = cursor.path()
    name = next((key for key in catalog.candidates(written) if key in catalog.types), None)
    if cursor.take("OWNER") or name is None:
        return
    kind = catalog.types[name].type
    if cursor.take("RENAME TO"):
        catalog.types[name[0], cursor.name()] = catalog.types.pop(name)
        catalog.gone_types[name[1]] = f"it was renamed at {cursor.place}"
    elif cursor.take("SET SCHEMA"):
        catalog.types[cursor.name(), name[1]] = catalog.types.pop(name)
    elif kind and (enumeration := kind.enumeration):
        if cursor.take("ADD VALUE IF NOT EXISTS", "ADD VALUE"):
            enumeration.labels.append(cursor.next().content)
        else:
            cursor.expect("RENAME VALUE")
            old, _, new = cursor.next().content, cursor.take("TO"), cursor.next().content
            enumeration.labels = [new if label == old else label for label in enumeration.labels]
        enumeration.place = cursor.statement.place
    elif kind:
        reason = f"{cursor.statement} changes the type of one of its columns"
        catalog.doubt({table.name for table, _ in _columns_of_type(kind, catalog)}, reason)


def drop_type(name: Name, catalog: Catalog, place: str) -> None:
    key = next((key for key in catalog.candidates(name) if key in catalog.types), None)
    if key and (kind := catalog.types.pop(key).type):
        catalog.gone_types[name[1]] = f"it was dropped at {place}"
        for table, column in _columns_of_type(kind, catalog):
            drop_column(table, column, catalog, place)
        for routine in catalog.all_routines():
            if (used := routine.signature) and any(
                one is kind for one in (used.result, *(part.type for part in used.parameters))
            ):
                catalog.drop_routine(routine, place)


def _columns_of_type(kind: SqlType, catalog: Catalog) -> list[tuple[Relation, Column]]:
    return [
        (table, column)
        for table in catalog.relations.values()
        for column in table.columns.values()
        if column.type and (column.type is kind or column.type.element is kind)
    ]


def alter_schema(cursor: Cursor, catalog: Catalog) -> None:
    old = cursor.name()
    if cursor.take("RENAME TO"):
        new = cursor.name()
        for relation in [one for one in catalog.relations.values() if one.schema == old]:
            catalog.move(relation, (new, relation.name), cursor.place)
        for routine in [one for one in catalog.all_routines() if one.schema == old]:
            catalog.move_routine(routine, (new, routine.name), cursor.place)
        catalog.types = {(new if key[0] == old else key[0], key[1]): kind for key, kind in catalog.types.items()}


def drop_schema(name: Name, catalog: Catalog, place: str) -> None:
    for relation in [one for one in catalog.relations.values() if one.schema == name[1]]:
        catalog.drop(relation, place)
    for routine in [one for one in catalog.all_routines() if one.schema == name[1]]:
        catalog.drop_routine(routine, place)
    for key in [key for key in catalog.types if key[0] == name[1]]:
        drop_type(key, catalog, place)


def alter_index(cursor: Cursor, catalog: Catalog) -> None:
    cursor.take("IF EXISTS")
    old = cursor.path()[1]
    if cursor.take("RENAME TO"):
        new = cursor.name()
        for constraint in (one for table in catalog.relations.values() for one in table.constraints):
            constraint.name = new if constraint.name == old else constraint.name


def drop_index(name: Name, catalog: Catalog, place: str) -> None:
    # MySQL's names are a table's own, and none of its queries depends on a key.
    if catalog.dialect is not Dialect.MYSQL:
        for table in catalog.relations.values():
            if table.schema in ([name[0]] if name[0] else catalog.search_path):
                drop_constraint(table, name[1], place)


def create_trigger(cursor: Cursor, catalog: Catalog) -> None:
    cursor.take("IF NOT EXISTS")
    name, events = cursor.path()[1], cursor.until(("ON",))
    cursor.expect("ON")
    table = catalog.find(cursor.path())
    if table and events.peek() != "AFTER" and (events.holds("INSERT") or events.holds("UPDATE") or table.body):
        table.triggers[name] = cursor.statement.place
    # The rows that REFERENCING names are tables that the catalog lacks.
    if table and catalog.dialect is not Dialect.SQLITE and not cursor.holds("REFERENCING"):
        verbs = {token.key for token in events.tokens}
        table.actions[name] = Trigger(name, cursor.statement.place, table, verbs, cursor.rest)


def drop_trigger(cursor: Cursor, catalog: Catalog) -> None:
    name = cursor.path()[1]
    for table in [catalog.find(cursor.path())] if cursor.take("ON") else catalog.relations.values():
        if table:
            table.triggers.pop(name, None)
            table.actions.pop(name, None)

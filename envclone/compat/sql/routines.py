"""The DDL of functions, procedures, aggregates and extensions."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from envclone.compat.sql.catalog import Catalog, Column, Name, Routine
from envclone.compat.sql.cursor import Cursor, Unreadable
from envclone.compat.sql.definitions import read_type
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.signatures import Parameter, Signature
from envclone.compat.sql.statements import words
from envclone.compat.sql.types import exact_name

AFTER_TYPE = words("( [ . = ARRAY DEFAULT VARYING PRECISION WITH WITHOUT")


def create_routine(cursor: Cursor, catalog: Catalog) -> None:
    cursor.take("IF NOT EXISTS")
    schema, name = catalog.placed(cursor.path())
    routine = Routine(schema, catalog.dialect.column_key(name, True), cursor.statement.place, cursor.rest)
    with suppress(Unreadable):
        declared = list(_declared(cursor.group(), catalog))
        routine.signature = Signature(_inputs(declared))
        if outputs := {one.name: Column(one.name, one.type, routine.place) for mode, one in declared if "OUT" in mode}:
            routine.returns = outputs
        elif cursor.take("RETURNS TABLE"):
            columns = [(item.name(), read_type(item, catalog)) for item in cursor.group().items()]
            routine.returns = {label: replace(column, name=label) for label, column in columns}
        elif cursor.take("RETURNS SETOF", "RETURNS"):
            routine.returns = catalog.find(Cursor(cursor.statement, cursor.dialect, cursor.rest).path())
            routine.signature = replace(routine.signature, result=read_type(cursor, catalog).type)
    others = catalog.routines.get(name.lower(), [])
    catalog.routines[name.lower()] = [*(one for one in others if _identity(one) != _identity(routine)), routine]
    catalog.doubted_routines.pop(name.lower(), None)


def _declared(cursor: Cursor, catalog: Catalog) -> Iterator[tuple[str, Parameter]]:
    """Each parameter, after its mode."""
    for item in cursor.items():
        mode = next((one for one in ("IN OUT", "INOUT", "IN", "OUT", "VARIADIC") if item.take(one)), "IN")
        name = item.name() if _has_name(item) else ""
        if item.holds("% TYPE"):
            table, label = item.path()
            column = found.columns.get(label) if (found := catalog.find(("", table))) else None
        else:
            column = read_type(item, catalog)
        kind = column.type if column else None
        if kind and mode == "VARIADIC":
            kind = kind.element or (kind if kind.name == "any" else None)
        yield mode, Parameter(kind, name, item.holds("DEFAULT") or item.holds("="), mode == "VARIADIC")


def _inputs(declared: Iterable[tuple[str, Parameter]]) -> tuple[Parameter, ...]:
    return tuple(one for mode, one in declared if mode != "OUT")


def _has_name(item: Cursor) -> bool:
    return len(item.rest) > 1 and (item.rest[1].kind == "quoted" or item.peek(1) not in AFTER_TYPE)


def _identity(routine: Routine) -> tuple[object, ...]:
    return routine.schema, routine.name, routine.signature and _types(routine.signature.parameters)


def _types(parameters: tuple[Parameter, ...]) -> list[object]:
    return [one.type and (one.type.enumeration or exact_name(one.type) + "[]" * one.is_variadic) for one in parameters]


def _named(cursor: Cursor, catalog: Catalog) -> list[Routine]:
    """The overloads that a DROP or an ALTER means."""
    name: Name = cursor.path()
    schemas = [name[0]] if name[0] else catalog.search_path
    found = catalog.routines.get(name[1].lower(), [])
    if catalog.dialect is not Dialect.POSTGRES:
        return found
    found = [one for one in found if one.schema in schemas and one.name == name[1]]
    if cursor.peek() != "(":
        return found
    types = _types(_inputs(_declared(cursor.group(), catalog)))
    for one in found:
        if not one.signature or None in (*types, *_types(one.signature.parameters)):
            catalog.doubted_routines[one.name.lower()] = f"{cursor.statement} may mean it"
    return [one for one in found if one.signature and _types(one.signature.parameters) == types]


def drop_routines(cursor: Cursor, catalog: Catalog) -> None:
    for routine in _named(cursor, catalog):
        catalog.drop_routine(routine, cursor.statement.place)


def alter_routine(cursor: Cursor, catalog: Catalog) -> None:
    found = _named(cursor, catalog)
    if (renames := cursor.take("RENAME TO")) or cursor.take("SET SCHEMA"):
        new = cursor.name()
        for routine in found:
            catalog.move_routine(routine, (routine.schema, new) if renames else (new, routine.name), cursor.place)


def create_extension(cursor: Cursor, catalog: Catalog) -> None:
    cursor.take("IF NOT EXISTS")
    name = cursor.name()
    catalog.extensions.add(name)
    catalog.gone_extensions.pop(name, None)


def drop_extension(name: Name, catalog: Catalog, place: str) -> None:
    catalog.extensions.discard(name[1])
    catalog.gone_extensions[name[1]] = place

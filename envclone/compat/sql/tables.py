"""CREATE TABLE, CREATE VIEW and CREATE INDEX."""

from dataclasses import replace

from envclone.compat.sql.catalog import Catalog, Column, Constraint, Name, Relation, copied
from envclone.compat.sql.cursor import Cursor, Unreadable
from envclone.compat.sql.definitions import add_constraint, is_constraint, read_column, read_constraint, read_key
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.queries import analyse
from envclone.compat.sql.statements import Statement

HIDDEN = {
    Dialect.POSTGRES: ("ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"),
    Dialect.MYSQL: ("_rowid",),
    Dialect.SQLITE: ("rowid", "oid", "_rowid_"),
}


def existing(catalog: Catalog, name: Name) -> Relation:
    if relation := catalog.find(name):
        return relation
    raise Unreadable(f"there is no table {name[1]!r} at that point")


def create_relation(cursor: Cursor, catalog: Catalog, kind: str, modifiers: set[str]) -> None:
    if_absent, name = cursor.take("IF NOT EXISTS"), cursor.path()
    temporary = not modifiers.isdisjoint(("TEMP", "TEMPORARY"))
    schema, _ = ("pg_temp", "") if temporary else catalog.placed(name)
    relation = Relation(schema, name[1], cursor.statement, kind, temporary=temporary)
    if (
        (old := catalog.relations.get((schema, name[1])))
        and modifiers.isdisjoint(("REPLACE", "ALTER"))
        and not temporary
    ):
        if if_absent:
            return
        raise Unreadable(f"{old} exists already")
    if if_absent and (doubt := catalog.maybe.get(name[1].lower())):
        relation.doubts.append(doubt)
    if kind != "table":
        _define_by_query(cursor, catalog, relation)
    elif "VIRTUAL" in modifiers:
        _define_virtual(cursor, relation)
    else:
        _define_table(cursor, catalog, relation)
    catalog.add(relation)
    for view in catalog.relations.values() if old else ():
        if old in view.uses:
            view.uses.add(relation)


def _define_table(cursor: Cursor, catalog: Catalog, table: Relation) -> None:
    table.hidden = HIDDEN[catalog.dialect]
    if cursor.take("PARTITION OF"):
        parent = existing(catalog, cursor.path())
        _copy(parent, table, defaults=True, keys=True)
        table.inherit(parent)
        return
    items = cursor.group().items() if cursor.peek() == "(" else None
    if cursor.peek() == "LIKE":
        items = cursor.items()
    if items is None or cursor.holds("SELECT"):
        if items and any(len(item.tokens) > 1 for item in items):
            raise Unreadable("it has both columns and a query")
        cursor.index -= 0 if items is None else sum(len(item.tokens) + 1 for item in items) + 1
        _define_by_query(cursor, catalog, table)
        return
    if cursor.take("INHERITS"):
        for parent in [existing(catalog, item.path()) for item in cursor.group().items()]:
            table.inherit(parent)
            _copy(parent, table, defaults=True, keys=False)
    if cursor.holds("CREATE") or cursor.holds("ALTER"):
        raise Unreadable("a semicolon is missing")
    constraints = [item for item in items if is_constraint(item)]
    for item in items:
        if item.take("LIKE"):
            whole = catalog.dialect is Dialect.MYSQL or item.holds("INCLUDING ALL")
            defaults = (whole or item.holds("INCLUDING DEFAULTS")) and not item.holds("EXCLUDING DEFAULTS")
            keys = (whole or item.holds("INCLUDING INDEXES")) and not item.holds("EXCLUDING INDEXES")
            _copy(existing(catalog, item.path()), table, defaults=defaults, keys=keys)
        elif item not in constraints:
            column = read_column(item, table, catalog)
            table.columns[column.name] = column
    for item in constraints:
        read_constraint(item, table)
    if catalog.dialect is Dialect.SQLITE:
        _settle_rowid(table, has_rowid=not cursor.holds("WITHOUT ROWID"), strict=cursor.holds("STRICT"))


def _settle_rowid(table: Relation, has_rowid: bool, strict: bool) -> None:
    table.strict, table.hidden = strict, table.hidden if has_rowid else ()
    if has_rowid and (alias := table.rowid_alias):
        alias.automatic = alias.not_null = True
    elif strict or not has_rowid:
        for column in table.primary_key:
            column.not_null = True


def _copy(source: Relation, table: Relation, defaults: bool, keys: bool) -> None:
    columns = copied(source.columns.values())
    for column in () if defaults else columns.values():
        column.has_default = column.computed = column.always_identity = False
    table.columns |= columns
    table.doubts += source.doubts
    table.constraints += [
        replace(one, columns={name: columns[column.name] for name, column in one.columns.items()})
        for one in source.constraints
        if (defaults if one.kind == "check" else keys)
    ]


def _define_by_query(cursor: Cursor, catalog: Catalog, relation: Relation) -> None:
    names = [item.name() for item in cursor.group().items()] if cursor.peek() == "(" else []
    cursor.until(("AS", "SELECT"))
    cursor.take("AS")
    tokens = cursor.rest
    if [token.key for token in tokens[-1:]] in (["DATA"], ["OPTION"]) and "WITH" in (
        keys := [t.key for t in tokens[-4:]]
    ):
        tokens = tokens[: keys.index("WITH") - len(keys)]
    if not tokens:
        raise cursor.unexpected()
    body = Statement(cursor.statement.script, cursor.statement.line, tokens)
    analysis, output = analyse(body, catalog)
    names += [one.name for one in output.fields[len(names) :]]
    for name, one in zip(names, output.fields, strict=False):
        relation.columns.setdefault(name, Column(name, one.value.type, relation.place))
    if relation.kind != "table":
        relation.body, relation.uses = body, analysis.used
        relation.selected = [one.name for one in output.fields]
    # SQLite looks at a view's query only when the view is read.
    if relation.kind == "table" or catalog.dialect is not Dialect.SQLITE:
        problems = [*analysis.breaks, *analysis.doubts, *filter(None, [output.unlisted])]
        relation.doubts += [f"the query of {relation} was not understood: {problem}" for problem in problems[:1]]


def _define_virtual(cursor: Cursor, table: Relation) -> None:
    cursor.expect("USING")
    if (module := cursor.name()) not in ("fts3", "fts4", "fts5", "rtree"):
        raise Unreadable(f"the columns of module {module!r} are not known")
    names = [item.name() for item in cursor.group().items() if item.peek(1) != "="]
    table.columns = {name: Column(name, None, table.place) for name in names}
    table.hidden = ("rowid", "docid", "rank", table.name)


def create_unique_index(cursor: Cursor, catalog: Catalog) -> None:
    cursor.take("CONCURRENTLY")
    if_absent = cursor.take("IF NOT EXISTS")
    label = "" if cursor.peek() == "ON" else cursor.path()[1]
    cursor.until(("ON",))
    cursor.expect("ON ONLY", "ON")
    table = existing(catalog, cursor.path())
    if if_absent and any(one.name == label for one in table.constraints):
        return
    key = read_key(cursor, table, Constraint("unique", "", cursor.statement.place, {}, is_index=True))
    key.name = label.lower() if catalog.dialect is Dialect.MYSQL else label
    key.name = key.name or "_".join((table.name, *key.columns, "idx"))
    cursor.until(("WHERE",))
    key.condition = cursor.rest[1:]
    add_constraint(table, key, cursor)

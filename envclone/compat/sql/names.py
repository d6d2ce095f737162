"""Finding the table or the column that a name means."""

from sqlglot import exp

from envclone.compat.sql.analysis import Analysis
from envclone.compat.sql.catalog import Name, Relation
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.scope import Field, Scope, Source, Value
from envclone.compat.sql.statements import words
from envclone.model.suggest import suggest

SYSTEM_SCHEMAS = words("pg_catalog information_schema performance_schema mysql sys")
SYSTEM_PREFIXES = {Dialect.POSTGRES: "pg_", Dialect.SQLITE: "sqlite_", Dialect.MYSQL: "information_schema."}
# sqlglot reads these as columns.
BARE_WORDS = {
    Dialect.POSTGRES: words("default user current_role current_schema current_catalog session_user system_user"),
    Dialect.MYSQL: words("default utc_timestamp utc_date utc_time localtime localtimestamp"),
    Dialect.SQLITE: words(""),
}


def find_table(analysis: Analysis, table: exp.Table) -> Source:
    catalog, name = analysis.catalog, (analysis.table_key(table.args.get("db")), analysis.table_key(table.this))
    if relation := catalog.find(name):
        return source_of(analysis, relation, name[1])
    gone = next((catalog.gone[key] for key in catalog.candidates(name) if key in catalog.gone), None)
    elsewhere = [one for one in catalog.relations.values() if one.name == name[1]]
    shown = ".".join(filter(None, name))
    if name[0].lower() in SYSTEM_SCHEMAS or (not gone and name[1].startswith(SYSTEM_PREFIXES[analysis.dialect])):
        analysis.warnings.append(f"{shown!r} is the engine's own, and is not checked")
    elif doubt := catalog.maybe.get(name[1].lower()) or catalog.maybe.get("*"):
        analysis.doubts.append(f"table {shown!r} is not declared, but {doubt}")
    elif gone:
        analysis.breaks.append(f"there is no table {shown!r}: {gone}")
    elif elsewhere and _depends_on_connection(analysis, name, elsewhere[0]):
        advice = f"SET search_path = {elsewhere[0].schema}" if analysis.is_postgres else "USE, on both sides"
        analysis.doubts.append(f"whether {shown!r} is {elsewhere[0]} depends on the connection; state it with {advice}")
    elif name[1].lower() != "dual" or analysis.dialect is not Dialect.MYSQL:
        choices = [key[1] if key[0] in catalog.search_path else ".".join(key) for key in catalog.relations]
        analysis.breaks.append(f"there is no table {shown!r} in {catalog.name}; {suggest(shown, choices)}")
    else:
        return Source(alias=name[1])
    return Source(alias=name[1], unlisted="")


def _depends_on_connection(analysis: Analysis, name: Name, found: Relation) -> bool:
    return not name[0] or not found.schema or analysis.dialect is Dialect.SQLITE


def source_of(analysis: Analysis, relation: Relation, alias: str) -> Source:
    analysis.used.add(relation)
    if relation.doubts:
        analysis.doubts.append(f"{relation} is in doubt: {relation.doubts[0]}")
        return Source(alias=alias, unlisted="")
    if relation.body and not analysis.is_postgres:
        found = analysis.check_view(relation)
        analysis.breaks += [f"{relation} no longer works: {reason}" for reason in found.breaks]
        analysis.doubts += [f"{relation} is in doubt: {reason}" for reason in found.doubts]
        if found.breaks or found.doubts:
            return Source(alias=alias, unlisted="")
    fields = [Field(name, Value(column.type, column=column)) for name, column in relation.columns.items()]
    return Source(fields, alias, relation)


def find_source(analysis: Analysis, column: exp.Column, scope: Scope) -> Source:
    """What qualifies `t.name` or `t.*`."""
    alias, schema = analysis.table_key(column.args.get("table")), analysis.table_key(column.args.get("db"))
    sources = [source for level in scope.outward() for source in level.sources]
    found = [
        source
        for source in sources
        if source.alias == alias and (not schema or not source.relation or source.relation.schema in (schema, ""))
    ]
    if not found:
        choices = suggest(alias, [source.alias for source in sources if source.alias])
        analysis.breaks.append(f"{alias!r} is not a table or an alias at that point of the query; {choices}")
        return Source(unlisted="")
    # Unlike PostgreSQL, the others look further out when the nearest table of that name lacks the column.
    name = analysis.column_key(column)
    holding = [] if analysis.is_postgres else [one for one in found if any(part.name == name for part in one.fields)]
    return (holding or found)[0]


def find_column(analysis: Analysis, column: exp.Column, scope: Scope) -> Value:
    name = analysis.column_key(column)
    if column.args.get("table"):
        source = find_source(analysis, column, scope)
        if source.is_variable:
            return Value()
        levels = [Scope(None, [source], source.fields)]
    elif name in BARE_WORDS[analysis.dialect] and not column.this.args.get("quoted"):
        return Value()
    else:
        levels = scope.outward()
    for level in levels:
        if (value := _in_level(analysis, name, level)) is not None:
            return value
    sources = [source for level in levels for source in level.sources if not source.is_variable]
    if analysis.is_postgres and not column.table and (whole := [one for one in sources if one.alias == name]):
        analysis.used.update(one.value.column for one in whole[0].fields if one.value.column)
    elif _is_sqlite_string(analysis, column, sources):
        analysis.warnings.append(f'"{column.name}" names no column, so SQLite takes it as a string')
    else:
        analysis.breaks.append(no_column(name, sources))
    return Value()


def _in_level(analysis: Analysis, name: str, level: Scope) -> Value | None:
    found = [one for one in level.fields if one.name == name]
    if len(found) > 1:
        holders = [source for source in level.sources if any(one in source.fields for one in found)]
        # SQLite numbers the repeated names of a subquery.
        if len(holders) != 1 or analysis.dialect is not Dialect.SQLITE:
            places = " and ".join(_holder(one, level) for one in found[:3])
            analysis.breaks.append(f"column {name!r} is ambiguous: it is in {places}")
            return Value()
    for source in level.sources:
        if source.unlisted and (not found or len(level.sources) > 1):
            (analysis.warnings if found else analysis.doubts).append(source.unlisted)
    if found := found or [one for one in level.aliases if one.name == name]:
        analysis.used.update(filter(None, [found[0].value.column]))
        return found[0].value
    tables = (one for one in level.sources if not one.is_variable)
    hides = any(one.unlisted is not None or (one.relation and name in one.relation.hidden) for one in tables)
    return Value() if hides else None


def _holder(found: Field, level: Scope) -> str:
    alias = next((source.alias for source in level.sources if found in source.fields), "") or "a join"
    return f"{alias!r} ({found.value.column.place})" if found.value.column else repr(alias)


def _is_sqlite_string(analysis: Analysis, column: exp.Column, sources: list[Source]) -> bool:
    """SQLite reads any unknown "name" as a string. It was meant as one only where a value is compared or written."""
    if analysis.dialect is not Dialect.SQLITE or column.table or f'"{column.name}"' not in analysis.parsed.text:
        return False
    if any(source.relation and analysis.column_key(column) in source.relation.gone for source in sources):
        return False
    return isinstance(column.parent, exp.Predicate | exp.Tuple) and column.arg_key != "this"


def no_column(name: str, sources: list[Source]) -> str:
    for source in sources:
        if source.relation and name in source.relation.gone:
            return f"{source} has no column {name!r}: {source.relation.gone[name]}"
    choices = suggest(name, [one.name for source in sources for one in source.fields])
    where = " or ".join(map(str, sources[:4])) or "a query without tables"
    return f"there is no column {name!r} in {where}; {choices}"

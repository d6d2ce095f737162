"""Applying a script's statements to a catalog. One that is not understood casts doubt on what it names."""

import re
from collections.abc import Callable, Iterable

from envclone.compat.sql import objects, routines
from envclone.compat.sql.alterations import alter_table, rename_table
from envclone.compat.sql.catalog import Catalog, Name
from envclone.compat.sql.cursor import Cursor, Unreadable
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.procedural import doubt_calls, doubt_code, guarded_statement
from envclone.compat.sql.statements import DDL_VERBS, QUERY_VERBS, SESSION_VERBS, UPKEEP_VERBS, Statement, words
from envclone.compat.sql.tables import create_relation, create_unique_index, existing

HARMLESS_KINDS = words(
    "EXTENSION SEQUENCE ROLE USER GROUP POLICY PUBLICATION SUBSCRIPTION PRIVILEGES COLLATION STATISTICS AGGREGATE "
    "LANGUAGE SERVER TABLESPACE SEARCH EVENT OPERATOR WRAPPER SYSTEM INDEX SCHEMA DATABASE FUNCTION PROCEDURE "
    "ROUTINE TRIGGER"
)
KINDS = HARMLESS_KINDS | words("TABLE VIEW TYPE DOMAIN RULE CAST OWNED")
ROUTINE_KINDS = ("FUNCTION", "PROCEDURE", "ROUTINE", "AGGREGATE")
HANDLERS: dict[tuple[str, str], Callable[[Cursor, Catalog], None]] = {
    ("CREATE", "TYPE"): objects.create_type,
    ("CREATE", "DOMAIN"): objects.create_domain,
    ("CREATE", "TRIGGER"): objects.create_trigger,
    ("CREATE", "EXTENSION"): routines.create_extension,
    **{("CREATE", kind): routines.create_routine for kind in ROUTINE_KINDS},
    **{("ALTER", kind): routines.alter_routine for kind in ROUTINE_KINDS},
    ("ALTER", "TABLE"): alter_table,
    ("ALTER", "VIEW"): alter_table,
    ("ALTER", "TYPE"): objects.alter_type,
    ("ALTER", "DOMAIN"): objects.alter_type,
    ("ALTER", "SCHEMA"): objects.alter_schema,
    ("ALTER", "INDEX"): objects.alter_index,
}
INCLUDES = re.compile(r"\\(?:ir?|include\w*|gexec)\b")


def apply_all(statements: Iterable[Statement], catalog: Catalog) -> Catalog:
    script = None
    for statement in statements:
        # Each migration may have a connection of its own.
        if statement.script is not script:
            script, catalog.search_path = statement.script, catalog.client_path
        apply(statement, catalog)
    catalog.relations = {name: one for name, one in catalog.relations.items() if not one.temporary}
    return catalog


def apply(statement: Statement, catalog: Catalog) -> None:
    catalog.budget.spend()
    cursor = Cursor(statement, catalog.dialect)
    try:
        _apply(cursor, catalog)
    except Unreadable as why:
        names = [token.content for token in statement.tokens if token.kind in ("word", "quoted")]
        if statement.verb in DDL_VERBS and (subject := _subject(Cursor(statement, catalog.dialect))):
            keys = {token.key for token in statement.tokens[1:]}
            is_alone = statement.verb != "DROP" and "RENAME" not in keys and "semicolon" not in str(why)
            names = [subject] if is_alone else names
        reason = f"{statement} was not understood" + (f": {why}" if str(why) else "")
        catalog.doubt(names, reason)
        catalog.doubted_routines |= {name.lower(): reason for name in names if name.lower() in catalog.routines}


def _subject(cursor: Cursor) -> str | None:
    """The one table or view that a statement is about."""
    try:
        cursor.until(KINDS)
        cursor.expect("TABLE", "VIEW")
        cursor.take("IF NOT EXISTS", "IF EXISTS")
        cursor.take("ONLY")
        return cursor.path()[1]
    except Unreadable:
        return None


def _apply(cursor: Cursor, catalog: Catalog) -> None:
    statement, first = cursor.statement, cursor.next()
    if first.key == "RENAME" and cursor.take("TABLE", "TABLES"):
        for item in cursor.items():
            table = existing(catalog, item.path())
            item.expect("TO")
            rename_table(item, table, catalog)
    elif first.key in DDL_VERBS:
        _apply_ddl(first.key, cursor, catalog)
    elif first.key == "USE":
        catalog.home = cursor.path()[1]
        catalog.search_path = catalog.client_path = [catalog.home]
    elif first.key in SESSION_VERBS | UPKEEP_VERBS and _runs_on(cursor):
        raise Unreadable("a semicolon is missing")
    elif first.key == "SET" and (path := _search_path(cursor, catalog)) is not None:
        catalog.search_path = path
    elif first.key == "DO" and (inner := guarded_statement(statement)):
        apply(inner, catalog)
    elif first.key in ("DO", "PREPARE") or (first.key == "SET" and catalog.dialect is Dialect.MYSQL):
        doubt_code(statement.tokens[1:], statement, catalog)
    elif first.key in QUERY_VERBS or first.key == "CALL":
        doubt_calls(statement, catalog)
    elif first.key == "SOURCE" or INCLUDES.match(first.text):
        catalog.doubt(["*"], f"{statement} runs SQL that is not read")
    elif first.key == "ROLLBACK":
        catalog.doubt(["*"], f"{statement} may undo what came before it")
    elif first.kind != "meta" and first.key not in SESSION_VERBS | UPKEEP_VERBS | {"EXECUTE"}:
        raise Unreadable


def _apply_ddl(verb: str, cursor: Cursor, catalog: Catalog) -> None:
    modifiers = {verb, *(token.key for token in cursor.until(KINDS).tokens)}
    kind = cursor.next().key
    if verb == "DROP":
        _drop(kind, cursor, catalog)
    elif (verb == "CREATE" and kind in ("TABLE", "VIEW")) or (kind == "VIEW" and cursor.holds("AS SELECT")):
        shown = "materialized view" if "MATERIALIZED" in modifiers else kind.lower()
        create_relation(cursor, catalog, shown, modifiers)
    elif (verb, kind) == ("CREATE", "INDEX") and "UNIQUE" in modifiers:
        create_unique_index(cursor, catalog)
    elif handler := HANDLERS.get((verb, kind)):
        if (kind == "EXTENSION" or (verb == "ALTER" and kind in ROUTINE_KINDS)) and _runs_on(cursor):
            raise Unreadable("a semicolon is missing")
        handler(cursor, catalog)
    elif kind in ("DATABASE", "ROLE", "USER") and cursor.holds("SET SEARCH_PATH"):
        cursor.until(("SET",))
        cursor.next()
        if kind == "DATABASE":
            catalog.client_path = _search_path(cursor, catalog) or catalog.client_path
    elif kind not in HARMLESS_KINDS:
        raise Unreadable
    elif _runs_on(cursor):
        raise Unreadable("a semicolon is missing")


def _runs_on(cursor: Cursor) -> bool:
    return any(cursor.holds(f"{verb} TABLE") for verb in DDL_VERBS)


def _drop(kind: str, cursor: Cursor, catalog: Catalog) -> None:
    cursor.take("CONCURRENTLY")
    cursor.take("IF EXISTS")
    droppers: dict[str, Callable[[Name, Catalog, str], None]] = {
        **dict.fromkeys(("TABLE", "VIEW"), _drop_relation),
        **dict.fromkeys(("TYPE", "DOMAIN"), objects.drop_type),
        **dict.fromkeys(("SCHEMA", "DATABASE"), objects.drop_schema),
        "EXTENSION": routines.drop_extension,
        "INDEX": objects.drop_index,
    }
    if kind == "TRIGGER":
        objects.drop_trigger(cursor, catalog)
    elif kind == "OWNED" or (kind in ("SEQUENCE", "EXTENSION") and cursor.holds("CASCADE")):
        catalog.doubt(["*"], f"{cursor.statement} also drops whatever depends on it")
    elif kind in droppers or kind in ROUTINE_KINDS:
        for item in cursor.items():
            if kind in droppers:
                droppers[kind](item.path(), catalog, cursor.statement.place)
            else:
                routines.drop_routines(item, catalog)
            if not DDL_VERBS.isdisjoint(token.key for token in item.rest):
                raise Unreadable("a semicolon is missing")
    elif kind not in HARMLESS_KINDS:
        raise Unreadable


def _drop_relation(name: Name, catalog: Catalog, place: str) -> None:
    if relation := catalog.find(name):
        catalog.drop(relation, place)
    catalog.maybe.pop(name[1].lower(), None)


def _search_path(cursor: Cursor, catalog: Catalog) -> list[str] | None:
    cursor.take("LOCAL", "SESSION")
    if not cursor.take("SEARCH_PATH TO", "SEARCH_PATH ="):
        return None
    if cursor.take("DEFAULT"):
        return catalog.client_path
    tokens = [item.next() for item in cursor.items()]
    names = [catalog.dialect.table_key(token.content, token.kind != "word") for token in tokens]
    return [name for name in names if name not in ("", "$user", "pg_catalog")]

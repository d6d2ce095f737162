"""What is not modelled is never compatible, and spoils only the queries that it may touch."""

from contextlib import suppress
from random import Random

import pytest

from envclone.compat.check import check_compat
from envclone.model.errors import InputError
from tests.compat.sql.cases import CASES, ddl_of

TABLES = "CREATE TABLE t (a int NOT NULL, b timestamptz); CREATE TABLE other (a int);\n"
READ, WRITE = "SELECT a FROM t", "INSERT INTO t (b) VALUES ($1)"
DROPPER = "CREATE FUNCTION f() RETURNS void AS $$ BEGIN ALTER TABLE t DROP a; END $$ LANGUAGE plpgsql;"
LOCAL = {
    "a DO block": ("DO $$ BEGIN IF true THEN ALTER TABLE t DROP COLUMN a; END IF; END $$", READ, "DO $$"),
    "a DO block that may create": ("DO $$ BEGIN CREATE TABLE n (a int); END $$", "SELECT a FROM n", "DO $$"),
    "a second action": ("DO $$ BEGIN ALTER TABLE t ENABLE ROW LEVEL SECURITY, DROP a; END $$", READ, "DO $$"),
    "a function that is called": (f"{DROPPER} SELECT f()", READ, "SELECT f()"),
    "a function called in a block": (f"{DROPPER} DO $$ BEGIN PERFORM f(); END $$", READ, "DO $$"),
    "an unknown action": ("ALTER TABLE t FROBNICATE a", READ, "FROBNICATE"),
    "a doubt follows a renaming": ("ALTER TABLE t FROBNICATE; ALTER TABLE t RENAME TO n", "TABLE n", "FROBNICATE"),
    "a doubt reaches a view": ("CREATE VIEW v AS TABLE t; DO $$ BEGIN DROP TABLE t CASCADE; END $$", "TABLE v", "DO"),
    "a view's function": (f"{DROPPER} CREATE VIEW v AS SELECT f(); DROP FUNCTION f CASCADE", "TABLE v", "'f'"),
    "a rule": ("CREATE RULE r AS ON INSERT TO t DO INSTEAD NOTHING", WRITE, "RULE"),
    "a table made twice": ("CREATE TABLE t (c int)", READ, "exists already"),
    "a table made elsewhere": ("ALTER TABLE n ADD a int", "SELECT a FROM n", "no table 'n'"),
    "a missing semicolon": ("CREATE INDEX i ON t (a)\nALTER TABLE t DROP a", READ, "semicolon"),
    "one missing after a GRANT": ("GRANT ALL ON t TO x\nALTER TABLE t DROP a", READ, "semicolon"),
    "a trigger": ("CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()", WRITE, "trigger 'g'"),
    "a write through a view": ("CREATE VIEW v AS TABLE t", "DELETE FROM v", "writes through"),
    "the search path": ("CREATE TABLE app.n (a int)", "SELECT a FROM n", "SET search_path = app"),
    "a function's columns": ("", "SELECT z FROM t, mystery()", "mystery()"),
    "a function that nothing declares": ("", "SELECT mystery(a) FROM t", "does not create it"),
    "a function dropped in a block": (f"{DROPPER} DO $$ BEGIN DROP FUNCTION f; END $$", "SELECT f() FROM t", "DO $$"),
    "a function in another schema": (DROPPER, "SELECT x.f() FROM t", "public.f"),
    "a query that does not parse": ("", "SELECT a FROM t WHERE", "does not parse"),
    "a call": ("", f"{READ}; CALL p()", "CALL"),
    "a date in words": ("", "UPDATE t SET b = 'May 8, 1999'", "not modelled"),
    "deep brackets": ("", f"SELECT {'(' * 3000}a{')' * 3000} FROM t", "q.sql:1"),
}
EVERYWHERE = {
    "a computed name": "DO $$ BEGIN EXECUTE format('ALTER TABLE %I DROP a', n); END $$",
    "a joined name": "DO $$ BEGIN EXECUTE 'DROP TABLE ' || n; END $$",
    "a name's ending": "DO $$ BEGIN EXECUTE 'ALTER TABLE x' || n || ' DROP a'; END $$",
    "a computed statement": "DO $$ BEGIN EXECUTE text; END $$",
    "an included file": "\\i more.sql",
    "a rollback": "ROLLBACK",
}


@pytest.mark.parametrize(("change", "query", "named"), LOCAL.values(), ids=LOCAL.keys())
def test_a_doubt_is_named_and_stays_local(change, query, named):
    result = check_compat({"q.sql": query}, TABLES + change)
    assert result.verdict == "unknown"
    assert named in result.reasons[0]
    assert check_compat("SELECT a FROM other", TABLES + change).verdict == "compatible"
    assert check_compat(f"{query}; SELECT z FROM other", TABLES + change, "sql").verdict == "incompatible"


@pytest.mark.parametrize("change", EVERYWHERE.values(), ids=EVERYWHERE.keys())
def test_some_statements_may_change_anything(change):
    assert check_compat(READ, TABLES + change).verdict == "unknown"


SIDES = {
    "swapped": (TABLES, READ, "unknown"),
    "swapped, with seed data": (f"{TABLES}INSERT INTO t (a) VALUES (1)", READ, "unknown"),
    "no query": ("-- nothing\nBEGIN; COMMIT", TABLES, "unknown"),
    "no table is used": ("SELECT 1", TABLES, "unknown"),
    "a harmless block": (READ, f"{TABLES}DO $$ BEGIN CREATE ROLE r; UPDATE t SET a = 1; END $$", "compatible"),
    "a stated search path": ("SET search_path = app; TABLE n", "CREATE TABLE app.n (a int)", "compatible"),
    "a temporary table": ("CREATE TEMP TABLE n AS TABLE t; SELECT a FROM n", TABLES, "compatible"),
    "a comment like a query's name": (READ, "CREATE TABLE t (\n-- name: of a user\ncomment text, a int)", "compatible"),
    "a query after COPY": ("COPY t FROM stdin; SELECT z FROM t", TABLES, "incompatible"),
    "a dropped extension": ("SELECT gen_salt('bf') FROM t", f"{TABLES}DROP EXTENSION pgcrypto", "incompatible"),
    "PostGIS": ("SELECT ST_Point(a, a) FROM t", f"{TABLES}CREATE EXTENSION postgis", "compatible"),
    "MySQL's dropped function": (
        "SELECT F(a) FROM t",
        "CREATE TABLE t (a int) ENGINE=InnoDB; CREATE FUNCTION f(n int) RETURNS int RETURN n; DROP FUNCTION f",
        "incompatible",
    ),
    "a subset of tables": ("CREATE TABLE t (a smallint)", TABLES, "compatible"),
    "an expected table": ("CREATE TABLE n (a int)", TABLES, "incompatible"),
    "an expected column": ("CREATE TABLE t (c int)", TABLES, "incompatible"),
    "a narrower type": ("CREATE TABLE t (a bigint)", TABLES, "incompatible"),
    "another type": ("CREATE TABLE t (a text)", TABLES, "incompatible"),
    "a shorter text": ("CREATE TABLE t (a text)", "CREATE TABLE t (a varchar(9))", "incompatible"),
    "a lost label": ("CREATE TABLE t (a enum('x', 'y'))", "CREATE TABLE t (a enum('x'))", "incompatible"),
    "tables and queries": ("CREATE TABLE t (a int); SELECT z FROM t", TABLES, "incompatible"),
    "only an alteration": ("ALTER TABLE t ADD c int", TABLES, "unknown"),
    "an old migration's write": (
        "CREATE TABLE t (z int); UPDATE t SET z = 1; ALTER TABLE t RENAME z TO a",
        TABLES,
        "compatible",
    ),
}


@pytest.mark.parametrize(("left", "right", "verdict"), SIDES.values(), ids=SIDES.keys())
def test_what_each_side_may_hold(left, right, verdict):
    assert check_compat(left, right, "sql").verdict == verdict


@pytest.mark.soak
def test_a_star_that_doubles_ends():
    steps = "".join(f", c{n + 1} AS (SELECT * FROM c{n} x, c{n} y)" for n in range(40))
    assert "limit" in check_compat(f"WITH c0 AS (TABLE t){steps} TABLE c40", TABLES).reasons[0]


def mutated(text, rng):
    parts = text.replace("(", " ( ").replace(")", " ) ").replace(",", " , ").split(" ")
    for _ in range(rng.randint(1, 3)):
        index = rng.randrange(len(parts))
        parts[index] = rng.choice(
            ["", rng.choice(parts), f"{parts[index]} {rng.choice(parts)}", "?", "*", "( )", "1e999"]
        )
    return " ".join(parts)


@pytest.mark.parametrize("count", [400, pytest.param(12_000, marks=pytest.mark.soak)])
def test_damaged_sql_raises_only_input_errors(count):
    cases = [(dialect, case) for dialect, named in CASES.items() for case in named.values()]
    for seed in range(count):
        rng = Random(seed)
        dialect, case = rng.choice(cases)
        part = rng.choice(["change", "query"]) if case.change else "query"
        case = case._replace(**{part: mutated(getattr(case, part), rng)})
        with suppress(InputError):
            check_compat(case.query, ddl_of(dialect, case), "sql")

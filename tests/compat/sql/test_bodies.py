"""Stored code that uses a column which is then dropped. test_postgres.py runs the same on the server."""

import pytest

from envclone.compat.check import check_compat

TABLES = "CREATE TABLE t (id int, qty int); CREATE TABLE log (n int); INSERT INTO t VALUES (1, 1);\n"
DROP = ";\nALTER TABLE t DROP COLUMN qty"
CALL, UPDATE = "SELECT f(id) FROM t", "UPDATE t SET id = 2"


def function(code, language="plpgsql", head="f(wanted int) RETURNS int"):
    return f"CREATE FUNCTION {head} LANGUAGE {language} AS $$ {code} $$;"


def trigger(code, when="BEFORE UPDATE"):
    made = function(f"BEGIN {code}; RETURN NEW; END", head="g() RETURNS trigger")
    return f"{made} CREATE TRIGGER touch {when} ON t FOR EACH ROW EXECUTE FUNCTION g();"


POSTGRES = {
    "a function in SQL": (function("SELECT qty FROM t WHERE id = wanted OR id = $1 OR id = f.wanted", "sql"), CALL),
    "INTO a variable": (function("DECLARE n int; BEGIN SELECT qty INTO STRICT n FROM t; RETURN n; END"), CALL),
    "a subquery": (function("BEGIN RETURN (SELECT max(t.qty) FROM t); END"), CALL),
    "PERFORM": (function("BEGIN PERFORM qty FROM t; PERFORM FOUND; RETURN 1; END"), CALL),
    "a loop over records": (
        function("DECLARE r record; BEGIN FOR r IN SELECT id FROM t LOOP UPDATE t SET qty = r.id; END LOOP; "
                 "RETURN 1; END"),
        CALL,
    ),
    "a function in FROM": (
        function("BEGIN RETURN QUERY SELECT qty FROM t; END", head="f() RETURNS TABLE (n int)"),
        "SELECT n FROM t, f()",
    ),
    "through a function that recurs": (
        function("SELECT qty FROM t", "sql", "deep() RETURNS int")
        + function("BEGIN IF wanted > 0 THEN RETURN f(wanted - 1); END IF; RETURN deep(); END"),
        CALL,
    ),
    "a trigger's row": (trigger("NEW.qty := 2"), UPDATE),
    "a trigger's query": (
        trigger("INSERT INTO log SELECT qty FROM t WHERE id = OLD.id AND TG_OP <> ''", "AFTER UPDATE OR DELETE"),
        UPDATE,
    ),
}  # fmt: skip
MYSQL = {
    "a function of MySQL": (
        "CREATE FUNCTION f(wanted int) RETURNS int BEGIN DECLARE n int; "
        "SELECT qty INTO n FROM t WHERE id = wanted; RETURN n; END;\n-- dialect: mysql\n",
        CALL,
    ),
    "a trigger of MySQL": (
        "CREATE TRIGGER touch BEFORE UPDATE ON t FOR EACH ROW SET NEW.qty = 2;\n-- dialect: mysql\n",
        UPDATE,
    ),
}
UNAFFECTED = {
    "it is not called": (function("SELECT qty FROM t", "sql"), "SELECT id FROM t"),
    "another overload": (function("SELECT qty FROM t", "sql", "f() RETURNS int") + function("SELECT 1", "sql"), CALL),
    "a variable of that name": (function("DECLARE qty int; BEGIN UPDATE t SET id = qty; RETURN 1; END"), CALL),
    "a table of its own": (function("BEGIN CREATE TEMP TABLE x (a int); DELETE FROM x; RETURN 1; END"), CALL),
    "another event": (trigger("NEW.qty := 2"), "INSERT INTO t (id) VALUES (2)"),
    "the trigger is dropped": (trigger("NEW.qty := 2") + "DROP TRIGGER touch ON t", UPDATE),
    "another language": (function("return (select qty from t)", "plpython3u"), CALL),
}


@pytest.mark.parametrize(("code", "query"), (POSTGRES | MYSQL).values(), ids=POSTGRES | MYSQL)
def test_code_that_uses_a_dropped_column_is_doubted(code, query):
    assert check_compat(query, TABLES + code, "sql").verdict == "compatible"
    result = check_compat(query, TABLES + code + DROP, "sql")
    assert result.verdict == "unknown"
    assert "may fail" in result.reasons[0]
    assert "no column 'qty'" in result.reasons[0]


@pytest.mark.parametrize(("code", "query"), UNAFFECTED.values(), ids=UNAFFECTED)
def test_other_code_is_not(code, query):
    assert check_compat(query, TABLES + code + DROP, "sql").verdict == "compatible"

"""SQLite itself confirms the expected verdicts, and judges generated migrations and queries."""

import sqlite3
from collections import Counter
from contextlib import closing, suppress
from random import Random

import pytest

from envclone.compat.check import check_compat
from tests.compat.sql.cases import CASES, ddl_of

NAMES = "abcd"
OPTIONS = ["int", "int", "text", "int NOT NULL", "int NOT NULL DEFAULT 3", "int UNIQUE", "INTEGER PRIMARY KEY"]
CHANGES = [
    "ALTER TABLE {t} DROP COLUMN {c}",
    "ALTER TABLE {t} ADD {c} int",
    "ALTER TABLE {t} RENAME {c} TO {d}",
    "CREATE UNIQUE INDEX i ON {t} ({c})",
    "DROP INDEX i",
    "CREATE VIEW z AS SELECT * FROM {t}",
    "CREATE VIEW z AS SELECT {c} AS {d} FROM {t}",
    "ALTER TABLE {t} RENAME TO z",
]
QUERIES = [
    "SELECT {c}, {d} FROM {t}",
    "SELECT {c} FROM {t} p JOIN {u} q ON p.{d} = q.{e}",
    "SELECT {c} FROM {t} p LEFT JOIN {u} q USING ({d})",
    "SELECT {c} FROM {t} p NATURAL JOIN {u} q ORDER BY {d}",
    "SELECT p.{c} AS {d} FROM {t} p, {u} q WHERE {e} > 0 ORDER BY {d}",
    "SELECT {c} AS {d} FROM {t} GROUP BY {e} HAVING {d} > 0",
    "SELECT 1 FROM {t} p WHERE EXISTS (SELECT 1 FROM {u} WHERE {c} = p.{d})",
    "SELECT 1 FROM {t} WHERE {c} IN (SELECT * FROM {u})",
    "SELECT {c} FROM (SELECT {d} AS {e}, * FROM {t})",
    "WITH w AS (SELECT * FROM {t}) SELECT max({c}) OVER (ORDER BY {d}) FROM w",
    "WITH w({c}, {d}, k) AS (SELECT * FROM {t}) SELECT {e} FROM w",
    "SELECT * FROM {t} UNION SELECT * FROM {u} ORDER BY {c}",
    "INSERT INTO {t} ({c}, {d}) VALUES (1, 2)",
    "INSERT INTO {t} VALUES (1, NULL, 2)",
    "INSERT INTO {t} ({c}, {d}) VALUES (1, 2) ON CONFLICT ({e}) DO UPDATE SET {c} = excluded.{d}",
    "UPDATE x SET {c} = {d} RETURNING {e}",
    "UPDATE {t} AS p SET {c} = 1 FROM {u} q WHERE {d} = q.{e}",
    "DELETE FROM {t} WHERE {c} = (SELECT {d} FROM {u})",
]


def accepts(database, query):
    try:
        database.execute(query).fetchall()
    except sqlite3.Error:
        return False
    return True


@pytest.mark.skipif(sqlite3.sqlite_version_info < (3, 37), reason="this SQLite has no STRICT tables")
def test_sqlite_agrees_with_the_cases():
    for name, case in CASES["sqlite"].items():
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(ddl_of("sqlite", case))
            assert accepts(database, case.query) != bool(case.reason), name


def filled(template, rng):
    tables = dict(zip("tu", rng.choices("xyz", [6, 6, 1], k=2), strict=True))
    return template.format(**tables, **dict(zip("cd", rng.sample(NAMES, 2), strict=True)), e=rng.choice(NAMES))


def migrated(database, rng):
    applied = ["-- dialect: sqlite\n"]
    tables = [
        f"CREATE TABLE {table} ({', '.join(f'{name} {rng.choice(OPTIONS)}' for name in rng.sample(NAMES, 3))})"
        for table in "xxyy"
    ]
    for statement in [*tables, *(filled(change, rng) for change in rng.choices(CHANGES, k=4))]:
        with suppress(sqlite3.Error):
            database.execute(statement)
            applied.append(statement)
    return ";\n".join(applied)


@pytest.mark.parametrize("count", [500, pytest.param(15_000, marks=pytest.mark.soak)])
def test_sqlite_agrees_on_generated_pairs(count):
    verdicts = Counter()
    for seed in range(count):
        rng = Random(seed)
        with closing(sqlite3.connect(":memory:")) as database:
            ddl, query = migrated(database, rng), filled(rng.choice(QUERIES), rng)
            expected = "compatible" if accepts(database, query) else "incompatible"
        result = check_compat(query, ddl, "sql")
        assert result.verdict in (expected, "unknown"), (ddl, query, result.reasons)
        verdicts[result.verdict] += 1
    print(dict(verdicts))
    assert verdicts["unknown"] < count / 20 < count / 8 < verdicts["compatible"]

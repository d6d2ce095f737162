"""Migrations, dumps and query files, as their tools write them."""

import logging
from pathlib import Path

import pytest

from envclone.compat.check import check_compat, check_sides, validate_schema
from envclone.compat.side import Side
from envclone.model.errors import InputError

CREATE, RENAME, AGAIN = "CREATE TABLE t (a int);", "ALTER TABLE t RENAME a TO b;", "ALTER TABLE t RENAME b TO c;"
UNDO = "DROP TABLE t;"
FOLDERS = {
    "numbers": {"1_x.sql": CREATE, "2_x.sql": RENAME, "10_x.sql": AGAIN},
    "Flyway": {
        "V1__x.sql": CREATE,
        "z/V1_2__x.sql": RENAME,
        "V1.10__x.sql": AGAIN,
        "U1.10__x.sql": UNDO,
        "R__view.sql": "CREATE VIEW v AS SELECT c FROM t",
    },
    "a Flyway baseline": {"V1__x.sql": CREATE, "B1__x.sql": CREATE + RENAME, "V2__x.sql": AGAIN},
    "golang-migrate": {"1_x.up.sql": CREATE + RENAME, "1_x.down.sql": UNDO, "2_x.up.sql": AGAIN, "2_x.down.sql": UNDO},
    "Diesel": {
        "20240101000000_x/up.sql": CREATE + RENAME,
        "2024-02-01-000000_x/up.sql": AGAIN,
        "2024-02-01-000000_x/down.sql": UNDO,
    },
    "Prisma": {"0_init/migration.sql": CREATE + RENAME, "20240101_x/migration.sql": AGAIN, "lock.toml": "provider"},
    "Sqitch": {
        "sqitch.plan": "%project=p\nzero 2024 me\n@v1 2024 me\nmore [zero] 2024 me\n",
        "deploy/zero.sql": CREATE + RENAME,
        "deploy/more.sql": AGAIN,
        "revert/more.sql": UNDO,
    },
    "a reworked Sqitch change": {
        "sqitch.plan": "t 2024 me\nb 2024 me\n@v1 2024 me\nt [t@v1] 2024 me\n",
        "deploy/t@v1.sql": CREATE,
        "deploy/b.sql": RENAME,
        "deploy/t.sql": AGAIN,
    },
    "code that is no migration": {
        "1.sql": CREATE + RENAME + AGAIN,
        "embed.go": "//go:embed *.sql",
        "__init__.py": "",
        "meta/0000_snapshot.json": "{}",
    },
    "goose": {"1.sql": f"-- +goose Up\n{CREATE}{RENAME}{AGAIN}\n-- +goose Down\n{UNDO}"},
    "dbmate": {"1.sql": f"-- migrate:up\n{CREATE}{RENAME}{AGAIN}\n-- migrate:down transaction:false\n{UNDO}"},
    "sql-migrate, Down first": {"1.sql": f"{CREATE}\n-- +migrate Down\n{UNDO}\n-- +migrate Up\n{RENAME}{AGAIN}"},
    "names that only look like undoing": {"1_up.sql": CREATE, "1_down.sql": UNDO, "2_scale_down.sql": RENAME + AGAIN},
    "a hidden file": {"é 1.sql": CREATE + RENAME + AGAIN, ".#1.sql": "lock"},
}


@pytest.mark.parametrize("files", FOLDERS.values(), ids=FOLDERS.keys())
def test_migrations_apply_in_their_tools_order(files, tmp_path):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert check_compat("SELECT c FROM t", tmp_path).verdict == "compatible"
    assert check_compat("SELECT a FROM t", tmp_path).verdict == "incompatible"


def test_a_reason_names_the_query_and_the_migration(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    queries = "-- name: One :one\r\nSELECT 1 FROM t\r\n\r\n-- name: two^\r\nSELECT a\r\nFROM t WHERE b = :b\r\n"
    Path("q.sql").write_bytes(queries.encode("utf-16"))
    result = check_compat(Path("q.sql"), {"1.sql": CREATE, "2.sql": "-- why\nALTER TABLE t\n  RENAME a TO b"})
    assert result.reasons == ("q.sql:5: table 't' (1.sql:1) has no column 'a': it was renamed to 'b' at 2.sql:3",)
    assert result.witness == {"query": "SELECT a\nFROM t WHERE b = :b"}


OTHER_LANGUAGES = {
    "2_drop.go": "package migrations",
    "V2__Drop.java": "class V2__Drop {}",
    "ae1027a6acf_drop.py": "down_revision = None",
    "changelog.xml": "<databaseChangeLog/>",
    "cleanup.rb": "execute 'alter table t drop a'",
    "2_drop.sql.j2": "{{ drop }}",
}


@pytest.mark.parametrize(("name", "text"), OTHER_LANGUAGES.items())
def test_a_migration_in_another_language_is_not_passed_over(name, text, tmp_path):
    (tmp_path / "1.sql").write_text(CREATE)
    (tmp_path / name).write_text(text)
    result = check_compat("SELECT a FROM t", tmp_path, "sql")
    assert result.verdict == "unknown"
    assert name in result.reasons[0]


def test_a_linked_folder_is_read_once(tmp_path):
    for name, text in (("main", CREATE), ("more", RENAME)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "1.sql").write_text(text)
    (tmp_path / "main/2").symlink_to(tmp_path / "more")
    (tmp_path / "more/back").symlink_to(tmp_path / "main")
    assert check_compat("SELECT b FROM t", tmp_path / "main").verdict == "compatible"


def test_a_planned_script_must_be_there(tmp_path):
    (tmp_path / "1.sql").write_text(CREATE)
    (tmp_path / "sqitch.plan").write_text("lost 2024 me")
    with pytest.raises(InputError, match="'lost' has no script"):
        check_compat("SELECT a FROM t", tmp_path)


@pytest.mark.parametrize("name", ["deploy/t.sql", "sqitch.plan", "2_drop.py"])
def test_the_fingerprint_covers_a_folder(name, tmp_path):
    def fingerprint():
        validate_schema(side := Side(tmp_path))
        return side.fingerprint()

    (tmp_path / "deploy").mkdir()
    (tmp_path / "deploy/t.sql").write_text(CREATE)
    (tmp_path / "sqitch.plan").write_text("t 2024 me")
    before = fingerprint()
    with (tmp_path / name).open("a") as file:
        file.write("\n-- more" if name.endswith(".sql") else "\n# more")
    assert fingerprint() != before


PG_DUMP = """\\restrict key
SELECT pg_catalog.set_config('search_path', '', false);
CREATE EXTENSION IF NOT EXISTS citext WITH SCHEMA public;
CREATE TABLE public.t (id integer NOT NULL, "a b" character varying(3)[], at timestamp(3) with time zone);
ALTER TABLE public.t OWNER TO app; /* a /* nested */ comment */
ALTER TABLE ONLY public.t ALTER COLUMN id SET DEFAULT nextval('public.s'::regclass);
COPY public.t (id, "a b") FROM stdin;
1\tit's; (
\\.
ALTER TABLE ONLY public.t ADD CONSTRAINT t_pkey PRIMARY KEY (id);
"""
MYSQL_DUMP = """/*!40101 SET NAMES utf8mb4 */;
# it's a comment
CREATE TABLE `t` (`id` int NOT NULL AUTO_INCREMENT,
`key` text COMMENT 'it\\'s', PRIMARY KEY (`id`), KEY `k` (`key`(9)));
LOCK TABLES `t` WRITE;
/*!40000 ALTER TABLE `t` DISABLE KEYS */;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER=`a`@`%`*/
/*!50003 TRIGGER g AFTER INSERT ON t FOR EACH ROW BEGIN SET @a = 1; END */;;
DELIMITER $$
CREATE PROCEDURE p() BEGIN DROP TABLE t; END$$
DELIMITER ;
/*!50001 CREATE ALGORITHM=UNDEFINED */ /*!50001 VIEW `v` AS select `t`.`id` AS `id` from `t` */;
"""


def test_dumps():
    assert check_compat("""INSERT INTO t ("a b") VALUES ($1) ON CONFLICT (id) DO NOTHING""", PG_DUMP).reasons == ()
    assert check_compat("INSERT INTO t (`key`) SELECT id FROM v", MYSQL_DUMP).reasons == ()


PLACEHOLDERS = ["?", "?1", "$1", "$name", ":name", ":1", "%s", "%(name)s", "@name", "#{name}", "sqlc.arg(name)"]


@pytest.mark.parametrize("dialect", ["postgres", "mysql", "sqlite"])
def test_placeholders(dialect):
    for mark in PLACEHOLDERS:
        query = f"SELECT {mark}, a FROM t WHERE a={mark} AND a IN ({mark}) AND {mark} LIKE '%s' LIMIT {mark}"
        assert check_compat(query, f"-- dialect: {dialect}\n{CREATE}", "sql").reasons == (), mark
        assert check_compat(query, f"-- dialect: {dialect}\n{CREATE}{RENAME}", "sql").verdict == "incompatible", mark


OMITS_KEY = "INSERT INTO t (a) VALUES (1)"
ENGINES = {
    "a sign of SQLite": ("CREATE TABLE t (id INTEGER PRIMARY KEY, a int); PRAGMA foreign_keys = ON", "compatible"),
    "a sign of PostgreSQL": ("CREATE TABLE t (id INTEGER PRIMARY KEY, a int, b timestamptz)", "incompatible"),
    "a sign of MySQL": ("CREATE TABLE t (id INTEGER PRIMARY KEY, a int) ENGINE=InnoDB", "incompatible"),
    "no sign": ("CREATE TABLE t (id INTEGER PRIMARY KEY, a int) -- not AUTOINCREMENT", "unknown"),
    "another engine": ("CREATE TABLE t (id int IDENTITY(1,1), a int)", "unknown"),
}


@pytest.mark.parametrize(("ddl", "verdict"), ENGINES.values(), ids=ENGINES.keys())
def test_the_engine_is_detected(ddl, verdict):
    assert check_compat(OMITS_KEY, ddl).verdict == verdict


def test_a_guess_that_mattered_is_told():
    assert "-- dialect: sqlite" in check_compat("UPDATE t SET a = 'x'", CREATE).warnings[0]
    assert check_compat("UPDATE t SET b = 1", CREATE).warnings == ()


def test_a_fragment_states_the_engine():
    ddl = ENGINES["no sign"][0]
    assert check_sides(Side(OMITS_KEY), Side(ddl, fragment="SQLite"), None, False).verdict == "compatible"
    assert (
        check_sides(Side(OMITS_KEY, fragment="mysql"), Side(ddl, fragment="sqlite"), None, False).verdict == "unknown"
    )
    with pytest.raises(InputError, match="did you mean 'mysql'"):
        validate_schema(Side(ddl, fragment="mysq"))


BAD = {
    "an open string": ("SELECT 1;\nSELECT 'a", "a.sql:2: this ' is never closed"),
    "an open comment": ("/* SELECT 1", "a.sql:1: this /\\* is never closed"),
    "an open bracket": ("CREATE TABLE t (a int;", "brackets of this statement"),
    "an open body": ("CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT 1; DROP TABLE t;", "never closed"),
    "a misspelt verb": ("\nSELCT 1", "a.sql:2: .* did you mean 'SELECT'"),
    "an unknown dialect": ("-- dialect: oracle", "choose from: mysql, postgres, sqlite"),
    "two dialects": ("-- dialect: mysql\n-- dialect: sqlite", "a.sql:2: "),
    "not text": (1, "SQL is given as text"),
}


@pytest.mark.parametrize(("text", "message"), BAD.values(), ids=BAD.keys())
def test_bad_input(text, message):
    with pytest.raises(InputError, match=message):
        check_compat({"a.sql": text}, CREATE, "sql")


def test_sqlglot_is_silent(caplog):
    with caplog.at_level(logging.DEBUG):
        check_compat("SELECT json_extract(a, '$[') FROM t", f"-- dialect: mysql\n{CREATE}")
    assert caplog.records == []

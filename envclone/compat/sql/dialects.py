"""Which engine a script is written for."""

import re
from collections.abc import Iterable
from enum import StrEnum


class Dialect(StrEnum):
    """The values are sqlglot's names."""

    POSTGRES = "postgres"
    MYSQL = "mysql"
    SQLITE = "sqlite"

    @property
    def engine(self) -> str:
        return {"postgres": "PostgreSQL", "mysql": "MySQL", "sqlite": "SQLite"}[self.value]

    def column_key(self, name: str, quoted: bool) -> str:
        """Equal for two names that the engine takes as the same."""
        if self is not Dialect.POSTGRES:
            return name.lower()
        written = name.encode(errors="replace")
        # PostgreSQL folds ASCII alone, and cuts a name at 63 bytes.
        return (written if quoted else written.lower())[:63].decode(errors="ignore")

    def table_key(self, name: str, quoted: bool) -> str:
        return name if self is Dialect.MYSQL else self.column_key(name, quoted)


DIALECT_BY_NAME = {
    **{dialect.value: dialect for dialect in Dialect},
    "postgresql": Dialect.POSTGRES,
    "mariadb": Dialect.MYSQL,
    "sqlite3": Dialect.SQLITE,
}
STATED = re.compile(r"(?im)^[ \t]*--[ \t]*dialect[ \t]*:[ \t]*(\S+)")
PROSE = re.compile(r"--[^\n]*|/\*(?!!).*?(?:\*/|\Z)|'[^']*'", re.DOTALL)
# Each sign is a pattern over lower-case text, and the engines that accept it.
SIGNS = {
    r"\w (?:big|small)serial\b|::|\$\w*\$|\b(?:timestamptz|bytea|ilike|plpgsql|pg_catalog|search_path)\b"
    r"|\w\"? jsonb\b(?!\()|\bas (?:enum|identity)\b|\bcreate (?:extension|domain|materialized)\b|\btime zone\b"
    r"|\w\[\]|\bgen_random_uuid\b|\bcomment on\b|\balter column \S+ (?:type|set not|drop not)\b": "postgres",
    r"\bauto_increment\b|\bengine ?= ?(?:innodb|myisam)|/\*!\d|\bon duplicate key\b|\binsert ignore\b|\w`? enum ?\("
    r"|\bdefault (?:charset|character set)\b|\bon update current_timestamp|\b(?:long|medium|tiny)text\b"
    r"|int(?:\(\d+\))? unsigned\b|\bunique key\b|\balter table \S+ (?:modify|change)\b|\bdatetime\(\d\)": "mysql",
    r"\bautoincrement\b|\bpragma \w|\bwithout rowid\b|\) ?strict\b|\b(?:insert|update) or (?:replace|ignore)\b"
    r"|\bcollate nocase\b|\bcreate virtual table\b|\b(?:strftime|unixepoch|julianday)\(|\bdatetime\(''": "sqlite",
    r"`|[\w\"] (?:datetime|blob|tinyint)\b|\breplace into\b": "mysql sqlite",
    r"(?<!select)(?<!by)[\w\"`] serial\b|\bdefault now\(\)": "postgres mysql",
    r"\bon conflict\b|\breturning\b|\$\d|\btable (?:if not exists )?\"|\btext (?:primary key|(?:not null )?unique)"
    r"|\bindex if not exists\b|(?:select|from|into|update|join|where) \"\w|\.\"": "postgres sqlite",
}
OTHER_ENGINES = {
    "SQL Server": r"\bidentity ?\(\d+ ?, ?\d+\)|\bn?varchar ?\(max\)|\[dbo\]",
    "Oracle": r"\bvarchar2 ?\(",
    "ClickHouse": r"\bengine ?= ?\w*mergetree",
}


def plain_code(texts: Iterable[str]) -> str:
    """In lower case, without comments or the content of strings, and with single spaces."""
    code = "\n".join(PROSE.sub(lambda found: "''" if found[0][0] == "'" else " ", text) for text in texts)
    return " ".join(code.lower().split())


def other_engine(code: str) -> str | None:
    return next((engine for engine, sign in OTHER_ENGINES.items() if re.search(sign, code)), None)


def likely_dialects(code: str) -> tuple[Dialect, ...]:
    """Those that the most signs point to. All three, when there is no sign."""
    scores = dict.fromkeys(Dialect, 0)
    for sign, names in SIGNS.items():
        if re.search(sign, code):
            for name in names.split():
                scores[Dialect(name)] += 1 if " " in names else 3
    return tuple(dialect for dialect, score in scores.items() if score == max(scores.values()))

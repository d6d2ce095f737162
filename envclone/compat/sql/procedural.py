"""What DO blocks, routines and prepared strings may do to the schema. None of them is run."""

import itertools
import re

from envclone.compat.sql.catalog import Catalog
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.files import Script
from envclone.compat.sql.statements import Statement, split
from envclone.compat.sql.tokens import Token
from envclone.model.errors import InputError

# How Drizzle and others write "create it unless it is there".
GUARDED = re.compile(
    r"(?is)\s*begin\s+((?:create\s+type|alter\s+table\s+\S+\s+add\s+constraint)\b[^;]*);\s*exception\s+"
    r"(?:when\s+duplicate_\w+\s+then\s+(?:null|raise\s+notice[^;]*);\s*)+end\s*;?\s*"
)
CHANGE = re.compile(
    r"(?is)\b(?:create|alter|drop|rename)\s+(?:(?:or\s+replace|unique|materialized|unlogged|foreign)\s+)*"
    r"(table|view|type|domain|schema|index|trigger|rule)\b[^;]*"
)
ROUTINE_CHANGE = re.compile(r"(?i)\b(?:create|replace|alter|drop)\s+(?:function|routine|aggregate)\b([^;(]*)")
HARMLESS_CHANGE = re.compile(
    r"(?is)create\s+(?:index|schema)\b.*|alter\s+\w+\s+(?:only\s+)?\S+\s+"
    r"(?:owner\s+to|(?:en|dis)able|force\s+row|add\s+(?:constraint\s+\S+\s+)?foreign\s+key)(?:[^,(]|\([^)]*\)|,\s*\w+(?:\.\w+)?\s*\))*"
)
SUBJECT = re.compile(r"(?is)(?:alter|create)\s+(?:table|type)\s+(?:if\s+(?:not\s+)?exists\s+)?(?:only\s+)?([\w.\"`]+)")
COMPUTED_NAME = re.compile(r"%(?:\d\$)?[Is]|\|\||'\s*,")
OPAQUE_EXECUTE = re.compile(r"(?i)\bexecute\s+(?!format\b|function\b|procedure\b|on\b|e?'|\$)")
SCHEMA_CHANGING_CALLS = {"addgeometrycolumn", "dropgeometrycolumn", "dropgeometrytable"}


def guarded_statement(block: Statement) -> Statement | None:
    body = next((token for token in block.tokens if token.text.startswith("$")), None)
    if body is None or not (found := GUARDED.fullmatch(body.content)):
        return None
    line = block.line + body.content.count("\n", 0, found.start(1))
    script = Script(block.script.name, found[1])
    try:
        return Statement(script, line, next(split(script, Dialect.POSTGRES)))
    except InputError:
        return None


def doubt_code(tokens: list[Token], statement: Statement, catalog: Catalog) -> None:
    """Doubt whatever the DDL within this code names, and within the routines that it calls."""
    reason = f"{statement} runs code that may change it"
    pending, seen = [tokens], set[str]()
    while pending:
        code = re.sub(r"--[^\n]*", "", " ".join(token.text for token in pending.pop()))
        if OPAQUE_EXECUTE.search(code):
            catalog.doubt(["*"], reason)
        for change in CHANGE.finditer(code):
            if not HARMLESS_CHANGE.fullmatch(change[0]):
                catalog.doubt(_changed_names(change, catalog), reason)
        for change in ROUTINE_CHANGE.finditer(code):
            names = catalog.routines if COMPUTED_NAME.search(change[1]) else re.findall(r"\w+", change[1].lower())
            catalog.doubted_routines |= dict.fromkeys(names, reason)
        called = {name.lower() for name in re.findall(r"(\w+)[\"`]?\s*\(", code)} & catalog.routines.keys() - seen
        pending += [one.body for name in sorted(called) for one in catalog.routines[name]]
        seen |= called


def _changed_names(change: re.Match[str], catalog: Catalog) -> set[str]:
    text, kind = change[0], change[1].lower()
    if COMPUTED_NAME.search(" ".join(text.split()[:7])) and kind != "type" and not SUBJECT.match(text):
        return {"*"}
    if (
        kind in ("schema", "domain")
        or (kind == "type" and text[:4].lower() == "drop")
        or re.search(r"%\w|\|\|", text[:40])
    ):
        return {"*"}
    if (subject := SUBJECT.match(text)) and "rename" not in text.lower() and not CHANGE.search(text, 1):
        name = subject[1].rpartition(".")[2].strip('"`')
        return {name} if name and not text[subject.end() :].startswith("'") else {"*"}
    names = {name.lower() for name in re.findall(r"\w+", text)}
    indexed = {
        table.name
        for table in catalog.relations.values()
        if any(one.name.lower() in names for one in table.constraints)
    }
    return names | indexed


def doubt_calls(statement: Statement, catalog: Catalog) -> None:
    """A migration's query changes only data, unless it calls a routine that has DDL, or is a SELECT INTO."""
    tokens, reason = statement.tokens, f"{statement} may change it"
    called = {token.content.lower() for token, after in itertools.pairwise(tokens) if after.key == "("}
    if statement.verb == "CALL" and len(tokens) == 2:
        called = {tokens[1].content.lower()}
    routines = [one for name in sorted(called) for one in catalog.routines.get(name, ())]
    for routine in routines:
        doubt_code(routine.body, statement, catalog)
    if statement.verb == "CALL" and not routines:
        catalog.doubt(["*"], f"{statement} calls a procedure that the DDL does not define")
    if not called.isdisjoint(SCHEMA_CHANGING_CALLS):
        catalog.doubt([token.content for token in tokens if token.kind == "string"], reason)
    keys = [token.key for token in tokens]
    if statement.verb == "SELECT" and "INTO" in keys and "FROM" in keys:
        catalog.doubt([token.content for token in tokens[keys.index("INTO") : keys.index("FROM")]], reason)
    if any(key in ("ALTER", "DROP", "CREATE") and after == "TABLE" for key, after in itertools.pairwise(keys)):
        catalog.doubt([token.content for token in tokens], f"a semicolon is missing in {statement}")
    if statement.verb in ("UPDATE", "DELETE", "INSERT") and {"PG_ENUM", "PG_ATTRIBUTE", "SQLITE_MASTER"} & set(
        keys[:5]
    ):
        catalog.doubt(["*"], f"{statement} writes to the engine's own catalog")
    if catalog.dialect is Dialect.MYSQL and statement.verb == "SELECT" and "INTO" in keys:
        doubt_code(tokens, statement, catalog)

"""Handing a query to sqlglot, with every driver's placeholders in one form."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from envclone.compat.sql.cursor import Unreadable
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.statements import words
from envclone.compat.sql.tokens import Token

MOST_TOKENS = 200_000
PLACEHOLDER = " :p "
# After any other word, PostgreSQL's `?` is the operator of jsonb.
BEFORE_VALUE = words(
    "SELECT WHERE AND OR NOT ON IN LIKE ILIKE BETWEEN WHEN THEN ELSE CASE LIMIT OFFSET FROM BY HAVING VALUES INTERVAL "
    "ZONE TO ESCAPE FIRST NEXT DISTINCT RETURNING IS FOR ROWS RANGE"
)
BEFORE_VERB = words("EXPLAIN ANALYZE VERBOSE QUERY PLAN")
# sqlglot rewrites the calls that it knows, and reorders their arguments. These two marks keep a call as written.
KEEP_CALL, AS_CALL = "/* sqlglot.anonymous */", "_as_call"
OWN_GRAMMAR = words("CEIL CHR CONVERT DATE_PART DECODE FLOOR INITCAP JSON_AGG JSONB_EXISTS STRING_AGG")
NOT_CALLS = words("ARRAY COALESCE GREATEST LEAST NULLIF")
# Other engines' keywords, which PostgreSQL takes as names.
NOT_RESERVED = words("LOCK GLOB QUALIFY REGEXP RLIKE XOR ROLLBACK REVOKE")
MYSQL_MODIFIERS = words("LOW_PRIORITY HIGH_PRIORITY DELAYED QUICK")


@dataclass(frozen=True)
class Parsed:
    tree: exp.Expr
    text: str
    """What the tree's positions refer to."""
    overrides_identity: bool


def parse(tokens: list[Token], dialect: Dialect) -> Parsed:
    if len(tokens) > MOST_TOKENS:
        raise Unreadable(f"it is past the limit of {MOST_TOKENS:,} tokens")
    while len(tokens) > 1 and tokens[0].key in BEFORE_VERB:
        tokens = tokens[1:]
    text = "".join(_rewritten(tokens, dialect))
    try:
        with _silence():
            tree = sqlglot.parse_one(text, read=dialect.value)
    except sqlglot.errors.ParseError as error:
        near = error.errors[0].get("highlight") if error.errors else None
        raise Unreadable(f"it does not parse as {dialect.engine}" + (f" near {near[:40]!r}" if near else "")) from None
    except Exception:  # On malformed input, sqlglot's builders raise whatever they meet.
        raise Unreadable(f"it does not parse as {dialect.engine}") from None
    return Parsed(tree, text, any(token.key == "OVERRIDING" for token in tokens))


def _rewritten(tokens: list[Token], dialect: Dialect) -> Iterator[str]:
    keys = [token.key for token in tokens]
    resume, callers = 0, list[str]()
    for index, token in enumerate(tokens):
        if index < resume:
            continue
        before = tokens[index - 1] if index else None
        if before and before.end != token.start:
            yield " "
        if keys[index : index + 2] == ["SQLC", "."] and ")" in keys[index:]:
            resume = keys.index(")", index) + 1
            inside = "".join(part.text for part in tokens[index + 4 : resume - 1])
            yield f"{inside}.*" if keys[index + 2] == "EMBED" else PLACEHOLDER
        elif token.key == "OVERRIDING" and keys[index + 2 : index + 3] == ["VALUE"]:
            resume = index + 3
        elif token.kind == "placeholder" and not (token.text == "?" and _is_operator(before, dialect)):
            if before and before.key == "VALUES":
                yield "(:row)"
            else:
                yield f"({PLACEHOLDER})" if before and before.key == "IN" else PLACEHOLDER
        elif token.text == "?" and before and before.text == "?":
            continue  # JDBC doubles the operator.
        elif _is_arrow(keys, index):
            # In a call, sqlglot would read `doc -> 'key'` as a lambda, and lose the column.
            resume = index + 2
            yield " #> " if dialect is Dialect.POSTGRES else " ->> "
        elif dialect is Dialect.POSTGRES and token.key in OWN_GRAMMAR and keys[index + 1 : index + 2] == ["("]:
            yield token.text + AS_CALL
        elif dialect is Dialect.POSTGRES and token.key == "(":
            callers.append(before.key if before else "")
            yield "("
        elif callers and token.key == ")":
            yield ")" if callers.pop() in NOT_CALLS else f"){KEEP_CALL}"
        elif dialect is Dialect.POSTGRES and token.key in NOT_RESERVED:
            yield f'"{token.text.lower()}"'
        elif token.key == "REPLACE" and not index:
            yield "INSERT OR REPLACE" if dialect is Dialect.SQLITE else "INSERT"
        elif not (dialect is Dialect.MYSQL and index == 1 and token.key in MYSQL_MODIFIERS):
            yield "%" if token.key == "%%" else token.text


def _is_arrow(keys: list[str], index: int) -> bool:
    """`->`, and not a part of `->>` or `<->`."""
    return keys[index : index + 2] == ["-", ">"] and keys[index + 2 : index + 3] != [">"] and keys[index - 1] != "<"


def _is_operator(before: Token | None, dialect: Dialect) -> bool:
    if dialect is not Dialect.POSTGRES or before is None:
        return False
    if before.kind == "symbol":
        return before.key in (")", "]", "@")
    return before.text == "?" or (before.kind in ("word", "quoted", "string") and before.key not in BEFORE_VALUE)


@contextmanager
def _silence() -> Iterator[None]:
    def nothing(_: logging.LogRecord) -> bool:
        return False

    logger = logging.getLogger("sqlglot")
    logger.addFilter(nothing)
    try:
        yield
    finally:
        logger.removeFilter(nothing)

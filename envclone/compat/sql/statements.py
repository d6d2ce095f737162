"""Cutting a script into statements."""

from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import shorten

from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.files import Script
from envclone.compat.sql.tokens import Token, tokenize
from envclone.model.suggest import suggest


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


QUERY_VERBS = words("SELECT INSERT UPDATE DELETE WITH MERGE REPLACE VALUES TABLE TRUNCATE EXPLAIN (")
DDL_VERBS = words("CREATE ALTER DROP RENAME")
SESSION_VERBS = words(
    "SET RESET USE BEGIN START COMMIT END ROLLBACK ABORT SAVEPOINT RELEASE PRAGMA SHOW LISTEN UNLISTEN NOTIFY UNLOCK "
    "DISCARD DEALLOCATE CLOSE FETCH MOVE CHECKPOINT FLUSH"
)
UPKEEP_VERBS = words(
    "GRANT REVOKE COMMENT ANALYZE ANALYSE VACUUM REINDEX CLUSTER REFRESH LOCK COPY LOAD OPTIMIZE REPAIR CHECK SECURITY "
    "REASSIGN DECLARE DESCRIBE DESC INSTALL"
)
OTHER_VERBS = words("DO CALL PREPARE EXECUTE IMPORT ATTACH DETACH SOURCE HANDLER XA")
VERBS = QUERY_VERBS | DDL_VERBS | SESSION_VERBS | UPKEEP_VERBS | OTHER_VERBS
ROUTINES = words("TRIGGER FUNCTION PROCEDURE EVENT")


@dataclass(frozen=True, eq=False)
class Statement:
    script: Script
    line: int
    tokens: list[Token]

    @property
    def verb(self) -> str:
        return self.tokens[0].key

    @property
    def text(self) -> str:
        return self.script.text[self.tokens[0].start : self.tokens[-1].end]

    @property
    def place(self) -> str:
        return f"{self.script.name}:{self.line}"

    def place_of(self, token: Token) -> str:
        line = self.line + self.script.text.count("\n", self.tokens[0].start, token.start)
        return f"{self.script.name}:{line}"

    def __str__(self) -> str:
        return f"`{shorten(self.text[:200], 70, placeholder=' ...')}` ({self.place})"


def read_statements(script: Script, dialect: Dialect) -> Iterator[Statement]:
    line, counted = 1, 0
    for tokens in split(script, dialect):
        line, counted = line + script.text.count("\n", counted, tokens[0].start), tokens[0].start
        if tokens[0].kind != "meta" and tokens[0].key not in VERBS:
            choices = suggest(tokens[0].text, (QUERY_VERBS | DDL_VERBS) - {"("})
            raise script.error(f"no SQL statement starts with {tokens[0].text[:40]!r}; {choices}", line)
        if not _is_balanced(tokens):
            raise script.error("the brackets of this statement do not match", line)
        yield Statement(script, line, tokens)


def split(script: Script, dialect: Dialect) -> Iterator[list[Token]]:
    tokens: list[Token] = []
    is_labelled = False
    for token in tokenize(script, dialect):
        # A named query needs no semicolon before it. Within a statement, `-- name:` is a comment like any other.
        if is_labelled and tokens and token.key in VERBS and _is_balanced(tokens) and not _is_inside_body(tokens):
            yield tokens
            tokens = []
        if is_labelled := token.kind == "label":
            continue
        if token.kind == "meta" and not tokens:
            yield [token]
        elif token.kind != "end" or (token.text == ";" and _is_inside_body(tokens)):
            tokens.append(token)
        elif tokens:
            yield tokens
            tokens = []
    if _is_inside_body(tokens):
        raise script.error("this statement's body is never closed", script.text.count("\n", 0, tokens[0].start) + 1)
    if tokens:
        yield tokens


def _is_balanced(tokens: list[Token]) -> bool:
    return sum((token.key == "(") - (token.key == ")") for token in tokens) == 0


def _is_inside_body(tokens: list[Token]) -> bool:
    """The BEGIN ... END of a trigger or a routine, and the actions of a rule, hold semicolons of their own."""
    if not tokens or tokens[0].key != "CREATE":
        return False
    keys = [token.key for token in tokens]
    if "RULE" in keys[1:4] and "TABLE" not in keys[1:4]:
        return not _is_balanced(tokens)
    if "BEGIN" not in keys or next((key for key in keys if key in {*ROUTINES, "TABLE", "VIEW"}), "") not in ROUTINES:
        return False
    depth = 0
    for before, key, after in zip(["", *keys], keys, [*keys[1:], ""], strict=False):
        if before != "." and key in ("BEGIN", "CASE"):
            depth += before != "END"
        elif before != "." and key == "END" and after not in ("IF", "LOOP", "WHILE", "REPEAT"):
            depth -= 1
    return depth > 0

"""Reading DDL token by token. sqlglot gives up on much of what migrations and dumps hold."""

from collections.abc import Container

from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.statements import Statement
from envclone.compat.sql.tokens import Token


class Unreadable(Exception):
    """What the statement does is not known. The message, if any, says why."""


class Cursor:
    def __init__(self, statement: Statement, dialect: Dialect, tokens: list[Token] | None = None) -> None:
        self.statement, self.dialect = statement, dialect
        self.tokens = statement.tokens if tokens is None else tokens
        self.index = 0

    def __bool__(self) -> bool:
        return self.index < len(self.tokens)

    @property
    def rest(self) -> list[Token]:
        return self.tokens[self.index :]

    @property
    def place(self) -> str:
        return self.statement.place_of(self.tokens[self.index]) if self else self.statement.place

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.index + ahead].key if self.index + ahead < len(self.tokens) else ""

    def next(self) -> Token:
        if not self:
            raise Unreadable("it ends too soon")
        self.index += 1
        return self.tokens[self.index - 1]

    def take(self, *phrases: str) -> bool:
        """Step over the first of these that comes next, if any does."""
        first = self.peek()
        for phrase in phrases:
            if first and phrase.startswith(first):
                keys = phrase.split()
                if all(self.peek(ahead) == key for ahead, key in enumerate(keys)):
                    self.index += len(keys)
                    return True
        return False

    def expect(self, *phrases: str) -> None:
        if not self.take(*phrases):
            raise self.unexpected()

    def unexpected(self) -> Unreadable:
        return Unreadable(f"{self.rest[0].text[:40]!r} was not expected" if self else "it ends too soon")

    def holds(self, phrase: str) -> bool:
        return f" {phrase} " in f" {' '.join(token.key or '?' for token in self.rest)} "

    def name(self) -> str:
        token = self._name_token()
        return self.dialect.column_key(token.content, token.kind != "word")

    def path(self) -> tuple[str, str]:
        """A schema, empty if none is written, and a name in it."""
        tokens = [self._name_token()]
        while self.take("."):
            tokens.append(self._name_token())
        parts = ["", *(self.dialect.table_key(token.content, token.kind != "word") for token in tokens)]
        return parts[-2], parts[-1]

    def skip(self) -> None:
        """Step over a token, or over a whole bracket."""
        depth = 0
        while True:
            key = self.next().key
            depth += (key in ("(", "[")) - (key in (")", "]"))
            if depth <= 0:
                return

    def until(self, keys: Container[str]) -> "Cursor":
        start = self.index
        while self and self.peek() not in keys:
            self.skip()
        return Cursor(self.statement, self.dialect, self.tokens[start : self.index])

    def group(self) -> "Cursor":
        """What the next brackets hold."""
        self.expect("(")
        inside = self.until((")",))
        self.expect(")")
        return inside

    def items(self) -> list["Cursor"]:
        """The rest, cut at its commas."""
        found = []
        while self:
            found.append(self.until((",",)))
            self.take(",")
        return found

    def _name_token(self) -> Token:
        kinds = ("word", "quoted", "string") if self.dialect is Dialect.SQLITE else ("word", "quoted")
        if not self or self.tokens[self.index].kind not in kinds:
            raise self.unexpected()
        return self.next()

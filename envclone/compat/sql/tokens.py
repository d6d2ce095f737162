"""Cutting a script into tokens.

sqlglot's tokenizer knows neither the drivers' placeholders nor what dumps hold: COPY data, psql's commands, DELIMITER.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.files import Script

COPY_DATA = re.compile(r"(?is)copy\s[^;]*?\bfrom\s+stdin\b[^;]*;.*?\n\\\.")
DELIMITER = re.compile(r"(?i)delimiter[ \t]+(\S+)")
COMMENT_MARK = re.compile(r"/\*|\*/")
PLAIN, ESCAPED = r"'(?:[^']|'')*+'", r"'(?:[^'\\]|\\.|'')*+'"
DOUBLE_QUOTED, BACKTICKED = r'"(?:[^"]|"")*+"', r"`(?:[^`]|``)*+`"
STRINGS = {
    Dialect.POSTGRES: rf"[eE]{ESCAPED}|{PLAIN}|\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?\$(?P=tag)\$",
    Dialect.MYSQL: rf'{ESCAPED}|"(?:[^"\\]|\\.|"")*+"',
    Dialect.SQLITE: PLAIN,
}
QUOTED_NAMES = {
    Dialect.POSTGRES: DOUBLE_QUOTED,
    Dialect.MYSQL: BACKTICKED,
    Dialect.SQLITE: rf"{DOUBLE_QUOTED}|{BACKTICKED}|\[[^\]]*\]",
}


class Token(NamedTuple):
    kind: str
    """word, quoted, string, number, placeholder, symbol, meta (a client's command), label (`-- name:`) or end."""
    text: str
    start: int
    key: str
    """A word in upper case, or a symbol. Empty for the rest, so that they match no keyword."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def content(self) -> str:
        """Without its quotes."""
        if self.kind not in ("quoted", "string"):
            return self.text
        if self.text[0] == "$":
            fence = self.text.index("$", 1) + 1
            return self.text[fence:-fence]
        return self.text.lstrip("eE")[1:-1].replace(self.text[-1] * 2, self.text[-1])


@cache
def _pattern(dialect: Dialect) -> re.Pattern[str]:
    # What a versioned comment of MySQL's holds is code.
    skipped = r"|\#(?!\{)[^\n]*|/\*!\d*(?!\d|\\-)|\*/" if dialect is Dialect.MYSQL else ""
    unclosed = r"|\$(?:[^\W\d]\w*)?\$" if dialect is Dialect.POSTGRES else ""
    return re.compile(
        rf"\s*+(?:(?P<label>--[ \t]*name[ \t]*:[^\n]*)|(?P<skipped>--[^\n]*|\Z{skipped})|(?P<comment>/\*)"
        rf"|(?P<string>{STRINGS[dialect]})|(?P<quoted>{QUOTED_NAMES[dialect]})|(?P<unclosed>['\"]{unclosed})"
        r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?!\w))|(?P<word>\w+(?:\$\w+)*)"
        r"|(?P<placeholder>\?\d*|\$\w+|%(?:\(\w+\))?[sdbt]\b|[$\#]\{[^}\n]*\}|(?<![\w\]):]):\w+(?:\.\w+)*"
        r"|(?<![@<\w])@\w+)|(?P<meta>\\[a-z][^\n]*)|(?P<symbol>::|%%|.))",
        re.DOTALL,
    )


def tokenize(script: Script, dialect: Dialect) -> Iterator[Token]:
    text, match_at = script.text, _pattern(dialect).match
    position, delimiter, is_first = 0, ";", True
    while position < len(text) and (found := match_at(text, position)):
        kind = str(found.lastgroup)
        start, position, written = found.start(kind), found.end(), found[kind]
        if kind == "skipped":
            continue
        if kind == "comment":
            position = _comment_end(script, start, nests=dialect is Dialect.POSTGRES)
        elif kind == "unclosed":
            raise script.error(f"this {written} is never closed", text.count("\n", 0, start) + 1)
        elif is_first and (data := COPY_DATA.match(text, start)):
            position = data.end()
        elif is_first and (chosen := DELIMITER.match(text, start)):
            position, delimiter = chosen.end(), chosen[1]
        elif kind != "label" and text.startswith(delimiter, start):
            position, is_first = start + len(delimiter), True
            yield Token("end", text[start:position], start, "")
        else:
            is_first = is_first and kind in ("meta", "label")
            yield Token(kind, written, start, written.upper() if kind in ("word", "symbol") else "")


def _comment_end(script: Script, start: int, nests: bool) -> int:
    depth = 1
    for mark in COMMENT_MARK.finditer(script.text, start + 2):
        depth += -1 if mark[0] == "*/" else nests
        if not depth:
            return mark.end()
    raise script.error("this /* is never closed", script.text.count("\n", 0, start) + 1)

"""What word processors, chat programs and web pages make of the signs that people type."""

SPACES = dict.fromkeys("\t\xa0\u2007\u2009\u202f", " ")
QUOTES = dict.fromkeys("\u201c\u201d\u201e", '"') | dict.fromkeys("\u2018\u2019\u201a", "'")
DASHES = dict.fromkeys("\u2010\u2011\u2013\u2014\u2212", "-")
SIGNS = {"\u2192": "->", "\u2194": "<->", "\u2264": "<=", "\u2265": ">=", "\u2260": "!="}
AS_TYPED = str.maketrans(SPACES | QUOTES | DASHES | SIGNS)


def as_typed(value: object) -> str:
    """For our own notations only. A user's free text stays as it is."""
    return str(value).translate(AS_TYPED).strip()


def unquoted(text: str) -> str | None:
    """What stands between a pair of straight or curly quotes, if they enclose the whole text."""
    first, last = (QUOTES.get(mark, mark) for mark in (text[:1], text[-1:]))
    return text[1:-1] if len(text) > 1 and first == last and first in "'\"" else None

"""Reading a pattern, which JSON Schema writes as ECMA-262, with greenery's parser."""

import re
from typing import Any

import greenery
from greenery.parse import NoMatch

# greenery has no anchors. They travel through it as lone surrogates, which no JSON text holds.
START, END = "\ud800", "\ud801"

SPACE = "\t-\r \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
CONTROLS = {"t": "\t", "n": "\n", "v": "\v", "f": "\f", "r": "\r"}
REWRITES = {"^": START, "$": END, ".": "[^\n\r\u2028\u2029]", r"\s": f"[{SPACE}]", r"\S": f"[^{SPACE}]"}
NOT_SPACE = (
    "\x00-\x08\x0e-\x1f!-\x9f\u00a1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e"
    "\u2060-\u2fff\u3001-\ud7ff\ue000-\ufefe\uff00-\U0010ffff"
)
IN_SETS = {r"\s": SPACE, r"\S": NOT_SPACE}
SHORTHANDS = (r"\d", r"\D", r"\w", r"\W")

CHARACTER = r"\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\c[a-zA-Z]|\\[pP]\{[^}]*\}|\\.|."
TOKEN = re.compile(
    rf"(?P<set>\[(?:\\.|[^\]\\])*\])|(?P<group>\((?:\?:|\?P?<\w+>)?)|(?P<syntax>[)|*+?]|\{{\d+(?:,\d*)?\}})|{CHARACTER}",
    re.DOTALL,
)
LOOKAROUND = re.compile(r"\(\?<?[=!]")
UNICODE_PROPERTY = re.compile(r"\\[pP]\{")
FLAGS = re.compile(r"\(\?[a-zA-Z#-]+[):]")
SET_MEMBER = re.compile(rf"({CHARACTER})(?:-({CHARACTER}))?", re.DOTALL)


def parse_pattern(pattern: str) -> Any:
    """Return greenery's tree, or None for what it cannot say: lookaround, back-references, `\\b`, `\\p` and flags."""
    try:
        return greenery.parse("".join(map(_translate, TOKEN.finditer(pattern))))
    except (NoMatch, ValueError, IndexError):
        return None


def outline_of(pattern: str) -> str:
    """A pattern that matches all that this one does and perhaps more, without lookaround, `\\b` and `\\p`."""
    kept, depth = [], 0  # of the groups within a lookaround
    for token in TOKEN.finditer(pattern):
        text = token.group()
        if depth:
            depth += (token.lastgroup == "group") - (text == ")")
        elif LOOKAROUND.match(pattern, token.start()):
            kept.append("()")
            depth = 1
        elif text in (r"\b", r"\B"):
            kept.append("()")
        else:
            kept.append(r"[\s\S]" if UNICODE_PROPERTY.search(text) else text)
    return pattern if FLAGS.search(pattern) else "".join(kept)


def _translate(token: re.Match[str]) -> str:
    text = token.group()
    if token.lastgroup == "set":
        return _character_set(text[1:-1])
    if token.lastgroup == "group":
        return "("
    if token.lastgroup == "syntax" or text in SHORTHANDS:
        return text
    if text in "{[":
        raise ValueError("engines disagree on a stray bracket")
    return REWRITES.get(text) or _literal(text)


def _character_set(inside: str) -> str:
    members = inside.removeprefix("^")
    if not members or "[:" in members:
        raise ValueError("engines disagree on empty and POSIX sets")
    parts = []
    for first, last in SET_MEMBER.findall(members):
        if last:
            parts.append(f"{_literal(first)}-{_literal(last)}")
        else:
            parts.append(first if first in SHORTHANDS else IN_SETS.get(first) or _literal(first))
    return f"[{'^' if inside.startswith('^') else ''}{''.join(parts)}]"


def _literal(text: str) -> str:
    """One character, written so that greenery cannot take it for syntax."""
    if len(text) == 3:
        character = chr(ord(text[2]) % 32)
    elif len(text) > 2:
        character = chr(int(text[2:], 16))
    elif len(text) == 1:
        character = text
    elif text[1] in CONTROLS:
        character = CONTROLS[text[1]]
    elif text[1].isalnum() or text[1] in "<>":
        raise ValueError("this escape is not one character")
    else:
        character = text[1]
    if "\ud800" <= character <= "\udfff":
        raise ValueError("engines disagree on surrogates")
    return f"\\x{ord(character):02x}" if character.isascii() else character

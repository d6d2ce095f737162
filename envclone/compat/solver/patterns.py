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
SHORTHANDS = (r"\d", r"\D", r"\w", r"\W")

CHARACTER = r"\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\.|."
TOKEN = re.compile(
    rf"(?P<set>\[(?:\\.|[^\]\\])*\])|(?P<group>\((?:\?:|\?P?<\w+>)?)|(?P<syntax>[)|*+?]|\{{\d+(?:,\d*)?\}})|{CHARACTER}",
    re.DOTALL,
)
SET_MEMBER = re.compile(rf"({CHARACTER})(?:-({CHARACTER}))?", re.DOTALL)


def parse_pattern(pattern: str) -> Any:
    """Return greenery's tree, or None for what it cannot say: lookaround, back-references, `\\b`, `\\p` and flags."""
    try:
        return greenery.parse("".join(map(_translate, TOKEN.finditer(pattern))))
    except (NoMatch, ValueError, IndexError):
        return None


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
            parts.append(SPACE if first == r"\s" else first if first in SHORTHANDS else _literal(first))
    return f"[{'^' if inside.startswith('^') else ''}{''.join(parts)}]"


def _literal(text: str) -> str:
    """One character, written so that greenery cannot take it for syntax."""
    if len(text) > 2:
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

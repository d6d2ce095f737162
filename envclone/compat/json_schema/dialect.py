"""Patterns that JavaScript and most other engines accept, respelled for the validator, which is stricter."""

import re

SHORTHAND = r"\\[dDwWsS]"
TOKEN = re.compile(
    r"(?P<pair>\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})"
    r"|\\[pPu]\{[^}]*\}|\\.|(?P<set>\[(?:\\.|[^\]\\])*\])|\{\d+(?:,\d*)?\}|(?P<brace>\{(?!,\d)|\})",
    re.DOTALL,
)
SET_TOKEN = re.compile(rf"({SHORTHAND})-|-(?={SHORTHAND})|\\.", re.DOTALL)
LOOKAROUND = re.compile(r"\(\?<?[=!]")
STRAY_CLOSER = re.compile(r"\\[pPu]\{[^}]*\}|\\.|\[(?:\\.|[^\]\\])*\]|\{\d*(?:,\d*)?\}|([\]}])", re.DOTALL)
WHOLE_SETS = {"[^]": r"[\s\S]", "[]": r"[^\s\S]"}


def spellings(pattern: str) -> list[str]:
    r"""Best first. Beside lookaround, a stray `]` or `}` makes the validator take `\w` and `\d` beyond ASCII."""
    plain = [pattern, respelled(pattern)]
    if not LOOKAROUND.search(pattern):
        return plain
    return [*(STRAY_CLOSER.sub(lambda found: "\\" * bool(found[1]) + found[0], each) for each in plain), *plain]


def respelled(pattern: str) -> str:
    r"""Such as `[\w-.]`, `[^]`, `${{.*}}` and a surrogate pair, with the meaning that ECMA-262's Annex B gives them."""
    return TOKEN.sub(_respell, pattern)


def _respell(token: re.Match[str]) -> str:
    text = token.group()
    if token.lastgroup == "pair":
        return bytes.fromhex(text.replace("\\u", "")).decode("utf-16-be")
    if token.lastgroup == "set":
        return WHOLE_SETS.get(text) or SET_TOKEN.sub(_escape_dash, text)
    return f"\\{text}" if token.lastgroup == "brace" else text


def _escape_dash(token: re.Match[str]) -> str:
    """A dash beside a class such as `\\w` makes no range."""
    return token.group().replace("-", r"\-") if token.group(1) or token.group() == "-" else token.group()

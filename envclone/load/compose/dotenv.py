"""Files of variables, in Compose's own dialect. No message quotes them, since they hold secrets."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from pathlib import Path

from envclone.load.compose.findings import Findings
from envclone.load.compose.interpolation import substitute
from envclone.model.errors import InputError, Location, Problem

BLANK = r"\t\v\f\r \x85\xa0"
BETWEEN = re.compile(r"(?:\s+|#[^\n]*)*+")
KEY = re.compile(rf"(?:export(?=\s)[{BLANK}]*)?(?P<key>[\w.\[\]{BLANK}-]*+)(?:(?P<sign>[=:])[{BLANK}]*|\n|\Z)")
QUOTED = {quote: re.compile(rf"{quote}((?:[^{quote}\\]|\\.)*+){quote}", re.DOTALL) for quote in "'\""}
REST_OF_LINE = re.compile(r"[^\n]*")
ESCAPE = re.compile(r"\\(0[0-9]{0,3}|.)", re.DOTALL)
ESCAPED = {**dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True)), "$": "$$"}

Variable = tuple[str, str, Location]


def read_variables(
    path: Path,
    outer: Mapping[str, str],
    earlier: Mapping[str, str],
    findings: Findings,
    named_at: Location | None = None,
    *,
    raw: bool = False,
) -> list[Variable]:
    """A reference is looked up in `outer`, then in the lines above it, then in `earlier` files."""
    if path == Path("/dev/null"):
        return []
    found: list[Variable] = []
    try:
        text, name = findings.read(findings.lent(path), named_at), findings.shown(path)
        findings.spend("values", text.count("\n"), Location(name))
        found.extend(_raw(text, name, outer) if raw else _parse(text, name, outer, dict(earlier), findings))
    except InputError as error:
        findings.problems.extend(error.problems)
    findings.variables |= {name: value for name, value, _ in found}
    return found


def with_files(
    environment: Mapping[str, str], paths: list[Path], findings: Findings, named_at: Location | None = None
) -> dict[str, str]:
    """The variables for interpolation: the environment wins over files, and a later file over an earlier one."""
    values: dict[str, str] = {}
    for path in paths:
        values |= {name: value for name, value, _ in read_variables(path, environment, values, findings, named_at)}
    return {**values, **environment}


def _parse(
    text: str, name: str, outer: Mapping[str, str], own: dict[str, str], findings: Findings
) -> Iterator[Variable]:
    known = ChainMap(dict(outer), own)
    position, counted, line = 0, 0, 1
    while (position := _match(BETWEEN, text, position).end()) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        location = Location(name, line)
        start = KEY.match(text, position)
        if not start or " " in (key := start["key"].rstrip()):
            findings.refuse("syntax", "this is not NAME=VALUE; a name has letters, digits and _ . - only", location)
            position = _match(REST_OF_LINE, text, position).end()
            continue
        position = start.end()
        if start["sign"]:
            value, position, is_literal = _value(text, position, location)
            own[key] = value if is_literal else substitute(value, known, findings, location)
        elif key in outer:
            own[key] = outer[key]
        if key and key in own:
            yield key, own[key], location


def _value(text: str, position: int, location: Location) -> tuple[str, int, bool]:
    quote = text[position : position + 1]
    if quote not in QUOTED:
        rest = _match(REST_OF_LINE, text, position)
        return rest[0].partition(" #")[0].rstrip(), rest.end(), False
    if not (found := QUOTED[quote].match(text, position)):
        raise InputError(Problem("syntax", f"the {quote} that opens this value is never closed", location))
    if quote == "'":
        return ESCAPE.sub(lambda escape: "'" if escape[1] == "'" else escape[0], found[1]), found.end(), True
    return ESCAPE.sub(_unescape, found[1]), found.end(), False


def _unescape(escape: re.Match[str]) -> str:
    if re.fullmatch(r"0[0-3][0-7]{2}", escape[1]):
        return chr(int(escape[1], 8))
    return "\\" + escape[1][1:] if escape[1][0] == "0" else ESCAPED.get(escape[1], escape[0])


def _raw(text: str, name: str, outer: Mapping[str, str]) -> Iterator[Variable]:
    """As `docker run --env-file` reads it: no quotes, no references, no comment after a value."""
    for number, line in enumerate(text.split("\n"), 1):
        key, sign, value = line.lstrip().removesuffix("\r").partition("=")
        if key.startswith("#") or not (key or sign):
            continue
        if not key or " " in key or "\t" in key:
            raise InputError(Problem("syntax", "this is not NAME=VALUE; a name has no spaces", Location(name, number)))
        if sign or key in outer:
            yield key, value if sign else outer[key], Location(name, number)


def _match(pattern: re.Pattern[str], text: str, position: int) -> re.Match[str]:
    found = pattern.match(text, position)
    assert found, "the pattern matches the empty text"
    return found

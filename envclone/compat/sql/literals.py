"""Whether a constant fits a type."""

import json
import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from ipaddress import ip_interface

from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.types import NUMBERS, SqlType
from envclone.model.suggest import suggest

INTEGER = re.compile(r"\s*[+-]?[0-9]+\s*")
NUMBER = re.compile(r"\s*[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?\s*")
NOT_FINITE = re.compile(r"(?i)\s*(?:nan|[+-]?inf(?:inity)?)\s*")
BOOLEAN = re.compile(r"(?i)\s*(?:t(?:r(?:ue?)?)?|f(?:a(?:l(?:se?)?)?)?|y(?:es?)?|no?|on|off?|[01])\s*")
UUID = re.compile(r"(?i)\{?(?:[0-9a-f]{4}-?){7}[0-9a-f]{4}\}?")
CLOCK = r"(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)?(?: ?(?:Z|UTC|[+-][0-9:]{1,5}))?"
MOMENT = re.compile(rf"([0-9]{{4}})-([0-9]{{1,2}})-([0-9]{{1,2}})(?:[ T]{CLOCK})?")
MOMENT_WORDS = re.compile(r"(?i)\s*(?:now(?:\(\))?|today|tomorrow|yesterday|epoch|allballs|[+-]?infinity)\s*")
SPAN = re.compile(
    r"(?i)(?:\s*[+-]?[0-9.]+\s*(?:(?:micro|milli)?sec(?:ond)?|min(?:ute)?|hour|day|week|mon(?:th)?|year|[smhdwy])s?\b)*"
    r"\s*(?:[0-9:.]+)?"
)


class Unsure(Exception):
    """The engine may or may not take it."""


def misfit(constant: str | Decimal | bool, kind: SqlType, dialect: Dialect, *, stored: bool) -> str | None:
    """Why the engine refuses it, if it does. A length counts only for a value that is stored."""
    if kind.enumeration:
        return _label_misfit(constant, kind, dialect)
    if kind.family in NUMBERS:
        return _number_misfit(constant, kind, dialect, stored)
    text = str(int(constant) if isinstance(constant, bool) and dialect is Dialect.MYSQL else constant)
    if kind.family in ("text", "bytes"):
        too_long = stored and kind.length is not None and len(text.rstrip(" ")) > kind.length
        return f"it has {len(text)} characters" if too_long else None
    if isinstance(constant, bool) and kind.family == "boolean":
        return None
    return None if _reads_as(text, kind, dialect) else f"it is not a valid {kind.name}"


def _label_misfit(constant: str | Decimal | bool, kind: SqlType, dialect: Dialect) -> str | None:
    assert kind.enumeration
    labels, text = kind.enumeration.labels, str(constant)
    if kind.enumeration.doubts:
        raise Unsure(kind.enumeration.doubts[0])
    if dialect is Dialect.MYSQL:
        known = {*(label.lower() for label in labels), *(str(number + 1) for number in range(len(labels)))}
        if text.lower().rstrip(" ") in known:
            return None
    return None if text in labels else f"the enum ({kind.enumeration.place}) lacks it; {suggest(text, labels)}"


def _number_misfit(constant: str | Decimal | bool, kind: SqlType, dialect: Dialect, stored: bool) -> str | None:
    if isinstance(constant, str):
        is_postgres = dialect is Dialect.POSTGRES
        if is_postgres and kind.family != "integer" and NOT_FINITE.fullmatch(constant):
            return None
        if not (INTEGER if is_postgres and kind.family == "integer" else NUMBER).fullmatch(constant):
            return f"it is not a valid {kind.name}"
    number, half = Decimal(constant), Decimal("0.5")
    if kind.bounds and not kind.bounds[0] - half < number < kind.bounds[1] + half:
        return f"it is outside {kind.bounds[0]} to {kind.bounds[1]}"
    if stored and kind.family == "decimal" and kind.length:
        digits = min(kind.length, 1000) - min(kind.scale, 1000)
        if number.copy_abs() - Decimal(10) ** digits >= -half.scaleb(-min(kind.scale, 1000)):
            return f"it has more than {digits} digits before the point"
    return None


def _reads_as(text: str, kind: SqlType, dialect: Dialect) -> bool:
    if kind.family in ("boolean", "uuid"):
        return bool((BOOLEAN if kind.family == "boolean" else UUID).fullmatch(text))
    if kind.family in ("json", "jsonb"):
        try:
            json.loads(text, parse_constant=int, parse_int=str)
        except ValueError:
            return False
        return True
    if kind.name == "inet":
        with suppress(ValueError):
            return bool(ip_interface(text))
    if kind.element:
        return _reads_as_array(text.strip(), kind.element, dialect)
    if kind.family in ("date", "timestamp") and (found := MOMENT.fullmatch(text)):
        try:
            return bool(date(*map(int, found.groups())))
        except ValueError:
            return False
    if kind.family in ("date", "timestamp", "time", "interval"):
        if not re.search(r"\d", text):
            return dialect is Dialect.POSTGRES and bool(MOMENT_WORDS.fullmatch(text))
        if (kind.family == "time" and re.fullmatch(CLOCK, text)) or (
            kind.family == "interval" and SPAN.fullmatch(text)
        ):
            return True
    raise Unsure(f"whether it is a valid {kind.name} is not modelled")


def _reads_as_array(text: str, element: SqlType, dialect: Dialect) -> bool:
    if not text.startswith(("{", "[")) or not text.endswith("}"):
        return False
    if re.search(r'[\\{\[]|"[^",]*,[^",]*"(?<!",")', text[1:]):
        raise Unsure("nested and escaped array literals are not modelled")
    items = [item.strip().strip('"') for item in text[1:-1].split(",")] if text[1:-1].strip() else []
    return not any(misfit(item, element, dialect, stored=False) for item in items if item.upper() != "NULL")

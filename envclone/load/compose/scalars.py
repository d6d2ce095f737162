"""Unquoted scalars as Go's YAML library types them, and as Compose turns them back into text."""

import math
import re
from datetime import datetime, timedelta, timezone
from decimal import Decimal

from envclone.load.scalars import DECIMAL, WORDS

INTEGER = re.compile(
    r"[-+]?(?:0[xX][0-9a-fA-F]{1,64}|0[oO][0-7]{1,64}|0[bB][01]{1,64}|(0[0-7]{0,64})|[1-9][0-9]{0,19})"
)
NOT_FINITE = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")
CLOCK = r"([0-9]{1,2}):([0-9]{1,2}):([0-9]{1,2})(?:[.,]([0-9]+))?"
MOMENT = re.compile(rf"([0-9]{{4}})-([0-9]{{1,2}})-([0-9]{{1,2}})(?:([Tt ]){CLOCK}(Z|[-+][0-9]{{2}}:[0-9]{{2}})?)?")


def plain_scalar(text: str) -> object:
    if not text or text in WORDS:
        return WORDS.get(text)
    if text[0] not in "+-.0123456789":
        return text
    if NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    digits = text if text[0] == "." else text.replace("_", "")
    if found := INTEGER.fullmatch(digits):
        number = int(digits, 8 if found[1] else 0)
        if digits == "-0":
            return -0.0
        if -(2**63) <= number < 2**64:
            return number
    if DECIMAL.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return _moment(text) or text


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, float):
        return str(value)
    number = Decimal(repr(value)).normalize()
    if -4 <= number.adjusted() < 6 or not number.is_finite():
        return f"{number:f}"
    return f"{number.scaleb(-number.adjusted()):f}e{number.adjusted():+03d}"


def _moment(text: str) -> str | None:
    """A date as Go prints it, which is what a container gets for `SINCE: 2024-01-31`."""
    if not (found := MOMENT.fullmatch(text)):
        return None
    year, month, day, separator, hour, minute, second, fraction, zone = found.groups("")
    if bool(zone) != (separator in ("T", "t")):
        return None
    offset = zone.replace(":", "").replace("Z", "") or "+0000"
    try:
        shift = timezone(timedelta(hours=int(offset[1:3]), minutes=int(offset[3:])))
        moment = datetime(int(year), int(month), int(day), int(hour or 0), int(minute or 0), int(second or 0), 0, shift)
    except ValueError:
        return None
    decimals = f".{fraction[:9]}".rstrip("0").rstrip(".")
    zone = f"{offset} {offset}" if moment.utcoffset() else "+0000 UTC"
    return f"{moment.replace(tzinfo=None)}{decimals} {zone}"

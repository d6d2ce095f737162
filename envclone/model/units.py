"""Durations, rates and shares as users write them. Each parser raises ValueError with the valid forms."""

import re

from envclone.model.typography import as_typed

NUMBER = r"(?:[0-9]{1,15}(?:\.[0-9]{0,15})?|\.[0-9]{1,15})"
SECONDS_IN = {"us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "m": 60, "h": 3600, "d": 86400}
DURATION_PART = rf"({NUMBER}) ?({'|'.join(SECONDS_IN)}) ?"
LONGEST = 365 * 86400


def parse_duration(value: object) -> float:
    """`250ms`, `2s` or `1h30m`, in seconds."""
    text = as_typed(value).replace("\xb5", "u").replace("\u03bc", "u")
    if text == "0":
        return 0.0
    if not re.fullmatch(f"(?:{DURATION_PART}){{1,6}}", text):
        raise ValueError(f"{text[:80]!r} is not a duration; write a number and a unit, as in 250ms, 1.5s, 5m, 4h or 1d")
    seconds = sum(float(number) * SECONDS_IN[unit] for number, unit in re.findall(DURATION_PART, text))
    if seconds > LONGEST:
        raise ValueError(f"{text!r} is longer than the limit of 365d")
    return round(seconds, 9)


def parse_positive_duration(value: object) -> float:
    if seconds := parse_duration(value):
        return seconds
    raise ValueError(f"{str(value)[:80]!r} is no time at all; write a duration above 0, as in 2s")


def parse_rate(value: object) -> float:
    """`100/s` or `30/m`, per second."""
    found = re.fullmatch(rf"({NUMBER}) ?/ ?(s|min|m|h)", as_typed(value))
    if not found or not float(found[1]):
        raise ValueError(f"{str(value)[:80]!r} is not a rate; write a number above 0 and a unit, as in 100/s or 30/m")
    return float(found[1]) / SECONDS_IN[found[2]]


def parse_share(value: object) -> float:
    """`5%` or `0.05`, as a fraction."""
    text = repr(value) if isinstance(value, bool) else f"{value:.15f}" if isinstance(value, float) else str(value)
    if found := re.fullmatch(rf"({NUMBER}) ?(%?)", as_typed(text)):
        share = float(found[1]) / (100 if found[2] else 1)
        if share <= 1:
            return share
    raise ValueError(f"{str(value)[:80]!r} is not a share; write 0% to 100%, as in 2.5%, or a fraction from 0 to 1")


def show_duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:.3g}h"
    if seconds >= 120:
        return f"{seconds / 60:.3g}m"
    return f"{seconds:.3g}s" if seconds >= 0.9995 or not seconds else f"{seconds * 1000:.3g}ms"


def show_share(share: float) -> str:
    return f"{share * 100:.3g}%"

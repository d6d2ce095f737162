"""Sizes and link speeds as users write them. Each parser raises ValueError with the valid forms."""

import re

from envclone.model.typography import as_typed
from envclone.model.units import NUMBER

BYTES_IN = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
BITS_IN = {"kbit": 10**3, "mbit": 10**6, "gbit": 10**9}
# `Mb` is megabits to some and megabytes to others.
AMBIGUOUS = ("Kb", "Mb", "Gb")


def parse_size(value: object) -> int:
    """`512`, `100KB` or `1.5MiB`, in bytes."""
    found = re.fullmatch(rf"({NUMBER}) ?([A-Za-z]*)", as_typed(value))
    if found and found[2] not in AMBIGUOUS and (unit := BYTES_IN.get(found[2].lower())):
        size = float(found[1]) * unit
        if unit > 1 or size.is_integer():
            return round(size)
    raise ValueError(
        f"{str(value)[:80]!r} is not a size; write a whole number of bytes, or one such as 100KB, 4KiB or 1MB"
    )


def parse_speed(value: object) -> float:
    """`100KB/s` or `8Mbit/s`, in bytes per second."""
    found = re.fullmatch(rf"({NUMBER}) ?([A-Za-z]+) ?/ ?s", as_typed(value))
    if found and found[2] not in AMBIGUOUS:
        unit = found[2].lower()
        if (speed := float(found[1]) * BYTES_IN.get(unit, BITS_IN.get(unit, 0) / 8)) >= 1:
            return speed
    raise ValueError(f"{str(value)[:80]!r} is not a speed; write 1B/s or more, as in 100KB/s, 2MiB/s or 8Mbit/s")

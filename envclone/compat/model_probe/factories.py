"""Which default factories may be called to see what they give. Any other might write to a database."""

from __future__ import annotations

import builtins
import datetime
import decimal
import dis
import time
import uuid
from types import FunctionType
from typing import Any

# These give the same each time.
CONSTANT = (list, dict, set, frozenset, tuple, str, int, float, bool, bytes)
UTC = datetime.timezone.utc
HARMLESS = (
    *CONSTANT, round, time, time.time, time.time_ns, time.monotonic, uuid, uuid.uuid1, uuid.uuid4, decimal.Decimal,
    datetime, datetime.datetime, datetime.date, datetime.timedelta, datetime.timezone, UTC,
)  # fmt: skip
REACHING_OUT = ("IMPORT_NAME", "MAKE_FUNCTION", "STORE_GLOBAL", "STORE_ATTR", "DELETE_GLOBAL", "DELETE_ATTR")


def is_harmless(factory: Any) -> bool:
    """It is a clock, a UUID or an empty value, or a function that names nothing else, as `lambda: None` is."""
    if _is_listed(factory) or _is_listed(getattr(factory, "__self__", None)):
        return True
    if not isinstance(factory, FunctionType):
        return False
    if factory.__closure__ or factory.__code__.co_argcount or factory.__code__.co_kwonlyargcount:
        return False
    steps = list(dis.get_instructions(factory))
    known = {**vars(builtins), **factory.__globals__}
    named = (known.get(step.argval) for step in steps if step.opname == "LOAD_GLOBAL")
    return all(map(_is_listed, named)) and not any(step.opname in REACHING_OUT for step in steps)


def _is_listed(value: Any) -> bool:
    return any(value is one for one in HARMLESS)

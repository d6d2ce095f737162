"""Reaching into an export, which may hold anything anywhere. What has the wrong shape is as if absent."""

import json
from typing import Any

PULUMI_SIGNATURE = "4dabf18193072939515e22adb298388d"
"""The key that marks a secret in a stack's export, which is never looked into."""


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def mapping(value: Any, *keys: str) -> dict[str, Any]:
    found = at(value, *keys)
    return found if isinstance(found, dict) and not is_sealed(found) else {}


def members(value: Any, *keys: str) -> list[Any]:
    found = at(value, *keys)
    return found if isinstance(found, list) else []


def text(value: Any, *keys: str) -> str | None:
    found = at(value, *keys)
    return found if isinstance(found, str) else json.dumps(found) if isinstance(found, int | float) else None


def whole(value: Any, *keys: str) -> int | None:
    """Also one that a tool has passed through a float, as JavaScript does a span's time: 1.7e+18."""
    number = at(value, *keys)
    found = str(int(number)) if isinstance(number, float) and number.is_integer() else text(number) or ""
    found = found.removesuffix(".0")
    return int(found) if found.isascii() and found.isdecimal() and len(found) <= 20 else None


def words(value: Any, *keys: str) -> str:
    return " ".join(word for key in keys for word in members(value, key) if isinstance(word, str))


def is_sealed(value: Any) -> bool:
    return isinstance(value, dict) and PULUMI_SIGNATURE in value

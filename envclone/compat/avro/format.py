"""How Avro is told from JSON Schema, which it resembles."""

from typing import Any

from envclone.compat.format import Format
from envclone.compat.limits import MOST_NESTING

PRIMITIVES = ("null", "boolean", "string", "int", "long", "float", "double", "bytes")
COMPLEX_TYPES = ("record", "error", "enum", "fixed", "map")
KEYS = {"name", "fields", "symbols", "size", "values"}


def _may_be_avro(data: Any) -> bool:
    """As `{"type": "string"}` may."""
    for _ in range(MOST_NESTING):
        if not isinstance(data, dict) or not data.keys() <= {"type", "items", "doc", "default", "avro.java.string"}:
            return False
        if data.get("type") != "array":
            return data.get("type") in PRIMITIVES
        data = data.get("items")
    return False


def _is_avro(data: Any) -> bool:
    if isinstance(data, str):
        return data in PRIMITIVES
    if isinstance(data, list):
        # No JSON Schema is a list.
        return not data or any(isinstance(part, str) or (isinstance(part, dict) and "type" in part) for part in data)
    if isinstance(data, dict) and isinstance(data.get("protocol"), str) and not {"types", "messages"}.isdisjoint(data):
        return "$schema" not in data
    return isinstance(data, dict) and _is_avro_type(data)


def _is_avro_type(data: Any) -> bool:
    for _ in range(MOST_NESTING):
        if isinstance(data, list):
            return any(isinstance(part, str) or _is_avro_only(part) for part in data)
        if not isinstance(data, dict):
            return data in PRIMITIVES
        if data.get("type") != "array" or "$schema" in data:
            return _is_avro_only(data)
        data = data.get("items")
    return False


def _is_avro_only(data: Any) -> bool:
    """Alone, `{"type": "int"}` is more likely a JSON Schema with a slip in it."""
    if not isinstance(data, dict):
        return False
    named = data.get("type")
    if named in COMPLEX_TYPES:
        return not KEYS.isdisjoint(data)
    is_logical = "logicalType" in data and named in PRIMITIVES
    return "$schema" not in data and (is_logical or named in ("long", "bytes"))


FORMAT = Format(
    suffixes=(".avsc", ".avdl", ".avpr"),
    is_document=_is_avro,
    may_be_document=_may_be_avro,
    traffic=("messages",),
    extra="avro",
    libraries=("avro",),
)

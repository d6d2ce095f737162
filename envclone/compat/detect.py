"""Telling which format a schema is in, so that no other format is read as a JSON Schema."""

import re
from pathlib import Path
from typing import Any

from envclone.compat.limits import MOST_NESTING
from envclone.compat.side import Side

FORMAT_BY_SUFFIX = {".proto": "protobuf", ".avsc": "avro", ".avdl": "avro", ".avpr": "avro", ".sql": "sql"}
FORMAT_BY_KEY = {"openapi": "openapi", "swagger": "openapi", "asyncapi": "asyncapi"}
AVRO_ONLY_TYPES = ("record", "error", "enum", "fixed", "map", "int", "long", "float", "double", "bytes")
AVRO_PRIMITIVES = ("null", "boolean", "string", "int", "long", "float", "double", "bytes")
AVRO_KEYS = {"fields", "symbols", "size", "values"}
PROTOBUF_TEXT = re.compile(r"\bsyntax\s*=\s*[\"']proto|\b(message|service)\s+\w+\s*\{")
SQL_TEXT = re.compile(r"(?im)^[ \t]*(create|alter|select|insert|update|delete|with)\s")


def detect_format(side: Side) -> str | None:
    """Name the side's format, or return None for a folder or a text that is in none."""
    if side.path and side.path.is_dir():
        return _format_of_folder(side.path)
    if side.path and (named := FORMAT_BY_SUFFIX.get(side.path.suffix.lower())):
        return named
    if isinstance(side.data, str):
        return _format_of_text(side.data)
    return _format_of_document(side.data)


def _format_of_folder(folder: Path) -> str | None:
    return next((name for suffix, name in FORMAT_BY_SUFFIX.items() if any(folder.rglob(f"*{suffix}"))), None)


def _format_of_text(text: str) -> str | None:
    if text in AVRO_PRIMITIVES:
        return "avro"
    if PROTOBUF_TEXT.search(text):
        return "protobuf"
    return "sql" if SQL_TEXT.search(text) else None


def _format_of_document(data: Any) -> str:
    if isinstance(data, dict):
        for key, value in data.items():
            if key in FORMAT_BY_KEY:
                return FORMAT_BY_KEY[key]
            if isinstance(value, str) and (named := FORMAT_BY_SUFFIX.get(Path(str(key)).suffix.lower())):
                return named
    return "avro" if _is_avro(data) else "json-schema"


def _is_avro(data: Any) -> bool:
    if isinstance(data, list):
        return not data or any(map(_is_avro_type, data))
    return _is_avro_type(data)


def _is_avro_type(data: Any) -> bool:
    for _ in range(MOST_NESTING):
        if not isinstance(data, dict) or "$schema" in data:
            return data in AVRO_PRIMITIVES
        if data.get("type") != "array":
            # Without one of Avro's keys, {"type": "int"} is more likely a JSON Schema with a slip in it.
            return "logicalType" in data or (data.get("type") in AVRO_ONLY_TYPES and not AVRO_KEYS.isdisjoint(data))
        data = data.get("items")
    return False

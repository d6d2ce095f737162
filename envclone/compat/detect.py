"""Telling which format a schema is in, so that no other format is read as a JSON Schema."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from envclone.compat.limits import MOST_NESTING
from envclone.compat.side import Side

FORMAT_BY_SUFFIX = {".proto": "protobuf", ".avsc": "avro", ".avdl": "avro", ".avpr": "avro", ".sql": "sql"}
DOCUMENT_SUFFIXES = (".json", ".yaml", ".yml")
FORMAT_BY_KEY = {"openapi": "openapi", "swagger": "openapi", "asyncapi": "asyncapi"}
API_KEYS = {"info", "paths", "channels", "components"}
JSON_SCHEMA_KEYS = {"$schema", "$ref", "$id", "$comment", "type", "properties", "title", "description", "const"}

AVRO_PRIMITIVES = ("null", "boolean", "string", "int", "long", "float", "double", "bytes")
AVRO_COMPLEX_TYPES = ("record", "error", "enum", "fixed", "map")
AVRO_KEYS = {"name", "fields", "symbols", "size", "values"}

COMMENT = r"--[^\n]*+|//[^\n]*+|\#[^\n]*+|/\*.*?\*/"
OPENING = re.compile(rf"(?:[\s\ufeff;]|{COMMENT})*+", re.DOTALL)
PROTOBUF_START = re.compile(
    r"""(syntax|edition)\s*=|(message|service|enum|extend)\s+[\w.]+\s*\{|package\s+[\w.]+\s*;"""
    r"""|import\s+(\w+\s+)?["']|option\s+[\w.()]+\s*="""
)
SQL_START = re.compile(
    r"\(*\s*(create|alter|drop|select|insert|update|delete|merge|replace|with|truncate|begin|start|set|use|pragma"
    r"|grant|comment|do|table|values|explain)([\s;*(])(?!\s*:(\s|$))|\\[a-z]",
    re.IGNORECASE,
)


def detect_format(side: Side) -> str | None:
    """Name the side's format, or return None for a folder or a text that is in none."""
    suffix = side.path.suffix.lower() if side.path else ""
    if side.path and side.path.is_dir():
        return _format_of_folder(side.path)
    if named := FORMAT_BY_SUFFIX.get(suffix):
        return named
    if suffix == ".py":
        raise side.error("bad-schema", "this is Python; name a pydantic model in it as package.module:Model")
    # Before it is parsed as YAML, which it may not be.
    if side.path and suffix not in DOCUMENT_SUFFIXES and (named := _format_of_text(side.text)):
        return named
    data = side.data
    if side.path and data is None:
        raise side.error("bad-schema", "the file holds no schema")
    if not isinstance(data, str):
        return _format_of_document(data)
    if side.path is None and data.lstrip().startswith(("{", "[")):
        raise side.error("bad-schema", "this is JSON as text; pass the parsed document, or a Path")
    return "avro" if data in AVRO_PRIMITIVES else None if side.path else _format_of_text(data)


def may_be_avro(side: Side) -> bool:
    """Of what is taken for JSON Schema: whether it is Avro as well, as `{"type": "string"}` is.

    Only the other side of the comparison can then tell which is meant.
    """
    data = side.data
    for _ in range(MOST_NESTING):
        if not isinstance(data, dict) or not data.keys() <= {"type", "items", "doc", "default", "avro.java.string"}:
            return False
        if data.get("type") != "array":
            return data.get("type") in AVRO_PRIMITIVES
        data = data.get("items")
    return False


def _format_of_folder(folder: Path) -> str | None:
    """The format of most of its files. Hidden ones are some tool's."""
    paths = (path for path in sorted(folder.rglob("*")) if path.suffix.lower() in FORMAT_BY_SUFFIX)
    shown = (path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts))
    counts = Counter(FORMAT_BY_SUFFIX[path.suffix.lower()] for path in shown)
    return max(counts, key=counts.__getitem__, default=None)


def _format_of_text(text: str) -> str | None:
    """By its first statement, since a comment or a string may hold anything."""
    start = opening.end() if (opening := OPENING.match(text)) else 0
    return "protobuf" if PROTOBUF_START.match(text, start) else "sql" if SQL_START.match(text, start) else None


def _format_of_document(data: Any) -> str:
    if isinstance(data, dict) and (named := _format_of_api(data) or _format_of_files(data)):
        return named
    return "avro" if _is_avro(data) else "json-schema"


def _format_of_api(data: dict[Any, Any]) -> str | None:
    """A JSON Schema may have a keyword of its own called `openapi`, and a map of schemas may have such a name."""
    for key, named in FORMAT_BY_KEY.items():
        is_version = key in data and not isinstance(data[key], dict | list | bool)
        if is_version and (not API_KEYS.isdisjoint(data) or JSON_SCHEMA_KEYS.isdisjoint(data)):
            return named
    return None


def _format_of_files(data: dict[Any, Any]) -> str | None:
    """For `{file name: text}`."""
    if not JSON_SCHEMA_KEYS.isdisjoint(data) or not all(isinstance(text, str) for text in data.values()):
        return None
    by_name = next(filter(None, (FORMAT_BY_SUFFIX.get(Path(str(name)).suffix.lower()) for name in data)), None)
    by_text = set(map(_format_of_text, data.values()))
    return by_name or (by_text.pop() if len(by_text) == 1 else None)


def _is_avro(data: Any) -> bool:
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
            return data in AVRO_PRIMITIVES
        if data.get("type") != "array" or "$schema" in data:
            return _is_avro_only(data)
        data = data.get("items")
    return False


def _is_avro_only(data: Any) -> bool:
    """Alone, `{"type": "int"}` is more likely a JSON Schema with a slip in it."""
    if not isinstance(data, dict):
        return False
    named = data.get("type")
    if named in AVRO_COMPLEX_TYPES:
        return not AVRO_KEYS.isdisjoint(data)
    is_logical = "logicalType" in data and named in AVRO_PRIMITIVES
    return "$schema" not in data and (is_logical or named in ("long", "bytes"))

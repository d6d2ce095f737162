"""Telling pydantic's own functions, whose effect is known, from a user's."""

from __future__ import annotations

import re
from typing import Any

# How pydantic builds its standard types. What each of them checks shows as a `format`.
SHOWN_IN_SCHEMA = re.compile(
    r"pydantic\.networks\.\w+\..*|(pathlib|collections)\..*"
    r"|pydantic\.types\.(_?Secret(Field|Str|Bytes)|EncodedBytes|PathType).*"
    r"|pydantic\._internal\..*\.(ip_v\w+|path_validator|pattern_\w+|to_enum)"
)
LENGTH = re.compile(r"pydantic\._internal\._validators\.(min|max)_length_validator")


def full_name(function: Any) -> str:
    while hasattr(function, "func"):
        function = function.func
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{getattr(named, '__module__', None) or 'builtins'}.{named.__qualname__}"


def short_name(function: Any) -> str:
    return full_name(function).rpartition(".")[2]


def is_pydantics(function: Any) -> bool:
    return full_name(function).startswith("pydantic.")


def is_shown_in_schema(core: dict[str, Any]) -> bool:
    name = full_name(core["function"]["function"])
    if LENGTH.fullmatch(name):
        # On a sequence or a secret. On a union, the keyword would cover only some of the choices.
        return core["schema"]["type"] in ("json-or-python", "lax-or-strict")
    if name == "builtins.dict":
        return bool(core.get("schema", {}).get("type") == "dict")
    return SHOWN_IN_SCHEMA.fullmatch(name) is not None


def without_cosmetics(metadata: dict[str, Any]) -> dict[str, Any]:
    """`json_schema_extra`, `SkipJsonSchema`, `WithJsonSchema` and the like change the schema, but no message."""
    kept = {key: value for key, value in metadata.items() if key != "pydantic_js_extra"}
    for key in ("pydantic_js_functions", "pydantic_js_annotation_functions"):
        kept[key] = [function for function in metadata.get(key, ()) if _describes_a_standard_type(function)]
    updates = metadata.get("pydantic_js_updates", {})
    kept["pydantic_js_updates"] = {key: updates[key] for key in updates if key not in ("examples", "description")}
    return kept


def _describes_a_standard_type(function: Any) -> bool:
    return is_pydantics(function) and not full_name(function).startswith("pydantic.json_schema.")

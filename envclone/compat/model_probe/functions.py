"""Telling pydantic's own functions, whose effect is known, from a user's."""

from __future__ import annotations

import re
from typing import Any

# How pydantic builds its standard types. What each of them checks shows as a `format` or a length.
SHOWN_IN_SCHEMA = re.compile(
    r"(pydantic\.networks|ipaddress|pathlib|collections)\..*"
    r"|pydantic\.types\.(_?Secret(Field|Str|Bytes)|Encoded|PathType).*"
    r"|pydantic\._internal\..*\.(ip_v\w+|path_validator|pattern_\w+|to_enum|(min|max)_length_validator)"
)


def full_name(function: Any) -> str:
    while hasattr(function, "func"):
        function = function.func
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{getattr(named, '__module__', None) or 'builtins'}.{named.__qualname__}"


def short_name(function: Any) -> str:
    return full_name(function).rpartition(".")[2]


def is_pydantics(function: Any) -> bool:
    return full_name(function).startswith("pydantic.")


def is_shown_in_schema(validator: Any) -> bool:
    return SHOWN_IN_SCHEMA.fullmatch(full_name(validator)) is not None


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

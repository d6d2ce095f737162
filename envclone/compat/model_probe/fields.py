"""The names under which a field travels."""

from __future__ import annotations

from typing import Any

Schema = dict[str, Any]


def sent_name(name: str, field: Schema) -> str:
    return str(field.get("serialization_alias") or field.get("alias") or name)


def accepted_paths(name: str, field: Schema, config: Schema) -> list[list[Any]]:
    """Every path at which validation looks for the field."""
    alias = field.get("validation_alias") if config.get("validate_by_alias", True) else None
    by_name = not alias or config.get("validate_by_name") or config.get("populate_by_name")
    paths = paths_of(alias) if alias else []
    return [*paths, [name]] if by_name and [name] not in paths else paths


def paths_of(alias: Any) -> list[list[Any]]:
    """A core schema gives a name, a path, or a list of paths."""
    if isinstance(alias, str):
        return [[alias]]
    return list(alias) if isinstance(alias[0], list) else [alias]


def one_is_present(names: list[str]) -> Schema:
    choices = [{"required": [name]} for name in dict.fromkeys(names)]
    return choices[0] if len(choices) == 1 else {"anyOf": choices}

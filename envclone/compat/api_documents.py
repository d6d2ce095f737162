"""Telling a document of OpenAPI or AsyncAPI from a JSON Schema."""

from typing import Any

from envclone.compat.json_schema.format import TELLING_KEYS

API_KEYS = {"info", "paths", "channels", "components"}


def states_version(data: Any, key: str) -> bool:
    """A JSON Schema may have a keyword of its own called `openapi`, and a map of schemas may have such a name."""
    is_version = isinstance(data, dict) and key in data and not isinstance(data[key], dict | list | bool)
    return is_version and (not API_KEYS.isdisjoint(data) or TELLING_KEYS.isdisjoint(data))

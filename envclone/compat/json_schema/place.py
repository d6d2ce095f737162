"""A subschema, with the file that it is in and what it leads to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from envclone.compat.json_schema.keywords import FIRST_DRAFT_WITH, HOLD_BY_NAME
from envclone.compat.side import Side

Keys = tuple[str | int, ...]


@dataclass(frozen=True, eq=False)
class SchemaFile:
    """`data` is a private copy, in which references are rewritten as valid URIs."""

    side: Side
    uri: str
    data: Any


@dataclass(eq=False)
class Place:
    file: SchemaFile
    keys: Keys
    schema: Any
    base_uri: str
    draft: int
    # For each keyword, its subschemas by name or index. A lone subschema is under None.
    parts: dict[str, dict[Any, "Place"]] = field(default_factory=dict)
    target: "Place | None" = None

    @property
    def uri(self) -> str:
        pointer = "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in self.keys)
        return f"{self.file.uri}#{quote(pointer)}"

    def says(self, keyword: str) -> bool:
        """Whether the keyword is here and has effect. Up to draft 7, nothing beside `$ref` has."""
        if not isinstance(self.schema, dict) or keyword not in self.schema:
            return False
        return self.draft >= FIRST_DRAFT_WITH.get(keyword, 0) and (self.draft > 7 or "$ref" not in self.schema)

    def get(self, keyword: str, default: Any = None) -> Any:
        return self.schema[keyword] if self.says(keyword) else default

    def named(self, keyword: str) -> dict[Any, "Place"]:
        return self.parts.get(keyword, {}) if self.says(keyword) else {}

    def under(self, *keywords: str) -> list["Place"]:
        return [part for keyword in keywords for part in self.named(keyword).values()]

    def applied(self, *keywords: str) -> list["Place"]:
        """The subschemas under `keywords`, and the one that `$ref` names."""
        return [*([self.target] if self.target else []), *self.under(*keywords)]

    def for_item(self, index: int) -> "Place | None":
        items = self.named("items")
        if items and None not in items:
            return items.get(index) or self.named("additionalItems").get(None)
        return self.named("prefixItems").get(index) or items.get(None)


def subschemas(keyword: str, value: Any) -> Iterator[tuple[str | int | None, Any]]:
    """The schemas in the value of a keyword that holds some, each with its name or index."""
    entries: Iterable[tuple[str | int | None, Any]] = [(None, value)]
    if keyword in HOLD_BY_NAME:
        entries = value.items() if isinstance(value, dict) else ()
    elif isinstance(value, list):
        entries = enumerate(value)
    return ((key, entry) for key, entry in entries if isinstance(entry, dict | bool))


def reachable(places: Iterable[Place], keywords: Iterable[str]) -> list[Place]:
    """`places`, and all that `$ref` and `keywords` lead to from them, nearest first."""
    found = list(dict.fromkeys(places))
    seen = set(found)
    for place in found:
        for part in place.applied(*keywords):
            if part not in seen:
                seen.add(part)
                found.append(part)
    return found

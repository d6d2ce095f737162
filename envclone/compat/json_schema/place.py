"""A subschema, with the file that it is in and what it leads to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from envclone.compat.json_schema.keywords import DYNAMIC_REFERENCES, FIRST_DRAFT_WITH, HOLD_BY_NAME, LAST_DRAFT_WITH
from envclone.compat.side import Side
from envclone.model.errors import InputError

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

    def error(self, code: str, message: str, *keys: str | int) -> InputError:
        return self.file.side.error(code, message, *self.keys, *keys)

    def where(self, *keys: str | int) -> str:
        """The file and line, or for a parsed document its name and a JSON pointer."""
        side, path = self.file.side, (*self.keys, *keys)
        return side.place(*path) if side.has_lines else f"{side.name} at #{pointer_to(path)}"

    def says(self, keyword: str) -> bool:
        """Whether the keyword is here and has effect. Up to draft 7, nothing beside `$ref` has."""
        if not isinstance(self.schema, dict) or keyword not in self.schema:
            return False
        is_known = FIRST_DRAFT_WITH.get(keyword, 0) <= self.draft <= LAST_DRAFT_WITH.get(keyword, self.draft)
        return is_known and (self.draft > 7 or "$ref" not in self.schema)

    def get(self, keyword: str, default: Any = None) -> Any:
        return self.schema[keyword] if self.says(keyword) else default

    def named(self, keyword: str) -> dict[Any, "Place"]:
        return self.parts.get(keyword, {}) if self.says(keyword) else {}

    def under(self, *keywords: str) -> list["Place"]:
        return [part for keyword in keywords if keyword in self.parts for part in self.named(keyword).values()]

    def applied(self, *keywords: str) -> list["Place"]:
        """The subschemas under `keywords`, and the one that `$ref` names."""
        return [*([self.target] if self.target else []), *self.under(*keywords)]

    @property
    def prefix(self) -> dict[int, "Place"]:
        """The subschemas for the first items of an array, by index."""
        items = self.named("items")
        return items if items and None not in items else self.named("prefixItems")

    def for_item(self, index: int) -> "Place | None":
        rest = "additionalItems" if isinstance(self.get("items"), list) else "items"
        return self.prefix.get(index) or self.named(rest).get(None)

    @property
    def is_unfollowed(self) -> bool:
        """Whether a reference here leads to a meta-schema, or somewhere that depends on the way here."""
        references = sum(map(self.says, DYNAMIC_REFERENCES)) + (isinstance(self.schema, dict) and "$ref" in self.schema)
        return references > (self.target is not None)


def pointer_to(keys: Keys) -> str:
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in keys)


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

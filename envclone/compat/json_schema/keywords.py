"""The drafts of JSON Schema, and which keywords each has."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

# Drafts are numbered as jsonschema-rs numbers them.
DRAFT_URIS = {
    4: "http://json-schema.org/draft-04/schema#",
    6: "http://json-schema.org/draft-06/schema#",
    7: "http://json-schema.org/draft-07/schema#",
    19: "https://json-schema.org/draft/2019-09/schema",
    20: "https://json-schema.org/draft/2020-12/schema",
}
LATEST = 20

FIRST_DRAFT_WITH = {
    **dict.fromkeys(("const", "contains", "propertyNames"), 6),
    **dict.fromkeys(("if", "then", "else"), 7),
    **dict.fromkeys(("dependentSchemas", "dependentRequired", "unevaluatedProperties", "unevaluatedItems"), 19),
    **dict.fromkeys(("minContains", "maxContains", "$recursiveRef"), 19),
    **dict.fromkeys(("prefixItems", "$dynamicRef"), 20),
}
LAST_DRAFT_WITH = {"additionalItems": 19}

# Keywords whose subschemas apply to the same value, and those whose subschemas apply to its parts.
IN_PLACE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies")
ON_PROPERTIES = ("properties", "patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames")
ON_ITEMS = ("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains")
DEFINITIONS = ("$defs", "definitions")
APPLICATORS = (*IN_PLACE, *ON_PROPERTIES, *ON_ITEMS)
HOLD_SUBSCHEMAS = frozenset((*APPLICATORS, *DEFINITIONS))
HOLD_BY_NAME = frozenset(("properties", "patternProperties", "dependentSchemas", "dependencies", *DEFINITIONS))
CONTENT = ("contentEncoding", "contentMediaType")
DYNAMIC_REFERENCES = ("$dynamicRef", "$recursiveRef")

# The keywords that a message is unlikely to have as a key with a valid value.
STRUCTURAL = frozenset(("type", "enum", "const", "$ref", "allOf", "anyOf", "oneOf"))
CONSTRAINING = frozenset(
    (
        *STRUCTURAL, *APPLICATORS, *DYNAMIC_REFERENCES,
        "required", "dependentRequired", "minProperties", "maxProperties", "minItems", "maxItems", "uniqueItems",
        "minContains", "maxContains", "minLength", "maxLength", "pattern", "format", "minimum", "maximum",
        "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
    )
)  # fmt: skip
ANNOTATING = frozenset(("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"))
HARMLESS = frozenset(("definitions", "example", "contentSchema", "enumNames", "propertyOrder"))


def _plain(uri: str) -> str:
    return re.sub(r"^https?://|#$", "", uri)


DRAFT_BY_URI = {_plain(uri): draft for draft, uri in DRAFT_URIS.items()} | {"json-schema.org/schema": LATEST}


def draft_named(uri: str) -> int | None:
    return DRAFT_BY_URI.get(_plain(uri))


def looks_like_schema(data: Any) -> bool:
    """False for what is more likely a sample message, which as a schema would accept everything."""
    if not isinstance(data, dict) or not data or "$schema" in data:
        return True
    known = CONSTRAINING | ANNOTATING | HOLD_SUBSCHEMAS
    if any(isinstance(data.get(keyword), dict) for keyword in DEFINITIONS):
        return True
    has_other_keys = any(key not in known and not str(key).startswith(("$", "x-")) for key in data)
    return not (STRUCTURAL if has_other_keys else CONSTRAINING).isdisjoint(data)


@lru_cache(maxsize=1024)
def _close_keywords(key: str) -> list[str]:
    return get_close_matches(key, CONSTRAINING, n=1, cutoff=0.85)


def misplaced_keys(schema: Any) -> Iterator[tuple[str, str]]:
    """Keys that are no keyword and were probably meant to have effect, each with what to do about it."""
    for key, value in schema.items() if isinstance(schema, dict) else ():
        if key in CONSTRAINING or key in ANNOTATING or key in HARMLESS or str(key).startswith(("$", "x-")):
            continue
        if meant := _close_keywords(str(key)):
            yield key, f"did you mean {meant[0]!r}?"
        elif (
            isinstance(value, dict)
            and schema.get("type") == "object"
            and "properties" not in schema
            and "type" in value
        ):
            yield key, "if it is a property, put it under `properties`"

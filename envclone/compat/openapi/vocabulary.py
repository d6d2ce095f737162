"""The keys of each OpenAPI object, so that a slip is refused and does not leave something out of the proof."""

from difflib import get_close_matches

from envclone.compat.json_schema.keywords import CONSTRAINING
from envclone.compat.references import Node
from envclone.model.suggest import suggest

METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
# In 2.0, a parameter or header holds its schema's keywords itself.
INLINE_SCHEMA = (
    "type", "format", "items", "enum", "maximum", "exclusiveMaximum", "minimum", "exclusiveMinimum", "maxLength",
    "minLength", "pattern", "maxItems", "minItems", "uniqueItems", "multipleOf",
)  # fmt: skip
SERIALISED = ("required", "schema", "content", "style", "explode", "allowEmptyValue", "allowReserved")
KEYS_IN_3 = {
    "document": ("openapi", "paths", "webhooks", "servers", "security", "components"),
    "path": (*METHODS, "parameters", "servers"),
    "operation": ("parameters", "requestBody", "responses", "callbacks", "security", "servers"),
    "parameter": ("name", "in", *SERIALISED),
    "header": ("name", "in", *SERIALISED),
    "request body": ("content", "required"),
    "media type": ("schema", "encoding"),
    "response": ("content", "headers"),
}
KEYS_IN_2 = {
    "document": ("swagger", "paths", "basePath", "consumes", "produces", "security", "securityDefinitions"),
    "path": (*METHODS, "parameters"),
    "operation": ("parameters", "responses", "consumes", "produces", "security"),
    "parameter": ("name", "in", "required", "allowEmptyValue", "collectionFormat", *INLINE_SCHEMA),
    "body parameter": ("name", "in", "required", "schema"),
    "header": ("required", "collectionFormat", *INLINE_SCHEMA),
    "response": ("schema", "headers"),
}
WITHOUT_EFFECT = frozenset(
    (
        "info", "tags", "summary", "description", "externalDocs", "operationId", "deprecated", "example", "examples",
        "links", "default", "host", "schemes", "jsonSchemaDialect",
    )
)  # fmt: skip
HOLD_DEFINITIONS = frozenset(("definitions", "parameters", "responses", "components"))
WITH_EFFECT = CONSTRAINING.union(*KEYS_IN_2.values(), *KEYS_IN_3.values())


def require_known_keys(node: Node, kind: str, version: str) -> None:
    """A stray note is let through. A key that was probably meant to have effect is not."""
    known = (KEYS_IN_2 if version == "2.0" else KEYS_IN_3)[kind]
    for key, member in node.members():
        if key in known or key in WITHOUT_EFFECT or key.startswith("x-"):
            continue
        if kind == "document" and key in HOLD_DEFINITIONS:
            continue
        # The top level is where YAML anchors are kept.
        holds_more = isinstance(member.value, dict | list) and (kind != "document" or key.startswith("/"))
        if holds_more or key in WITH_EFFECT or get_close_matches(key.lower()[:100], known, n=1, cutoff=0.75):
            raise member.error(f"{key!r} is not a key of an OpenAPI {version} {kind}; {suggest(key, known)}")


def one_of(node: Node, choices: tuple[str, ...], default: str | None = None) -> str:
    value: str = node.expect(str, default)
    if value not in choices:
        raise node.error(f"{node.keys[-1]!r} cannot be {value!r} here; {suggest(value, choices)}")
    return value

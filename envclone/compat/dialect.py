"""The keywords of a schema that is embedded in a larger document, as JSON Schema 2020-12 spells them."""

from typing import Any

from envclone.compat.json_schema.keywords import draft_named
from envclone.compat.references import Node

# Left out, so that two schemas which ask the same are equal. Definitions come back if a reference reaches them.
WITHOUT_EFFECT = frozenset(
    (
        "title", "description", "default", "example", "examples", "deprecated", "readOnly", "writeOnly", "xml",
        "externalDocs", "discriminator", "contentSchema", "$comment", "$schema", "$id", "id", "$anchor",
        "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$defs", "definitions",
    )
)  # fmt: skip


class Dialect:
    """How a document's schemas differ from 2020-12. The spellings of older drafts are understood in every dialect."""

    def __init__(self, *, ignores_ref_siblings: bool = False) -> None:
        self.ignores_ref_siblings = ignores_ref_siblings

    def rewrite(self, node: Node) -> dict[str, Any]:
        """One mapping's keywords in 2020-12. Its subschemas are rewritten later, and may be given as nodes."""
        schema = dict(node.value)
        if "$ref" in schema and len(schema) > 1 and self._ref_stands_alone(node):
            return {"$ref": schema["$ref"]}
        if schema.get("$recursiveRef") == "#" and "$ref" not in schema:
            # The root of the file is no schema, so generators mean the enclosing one that has the anchor.
            anchored = [each for each in node.ancestors() if each.value.get("$recursiveAnchor") is True]
            if len(anchored) == 1 and anchored[0].keys:
                schema["$ref"] = anchored[0]
                del schema["$recursiveRef"]
        for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
                schema[exclusive] = schema.pop(bound)
        if isinstance(required := schema.get("required"), list) and all(isinstance(name, str) for name in required):
            schema["required"] = list(dict.fromkeys(required))  # Generators repeat names, which does no harm.
        if isinstance(schema.get("items"), list):
            del schema["items"]
            if prefix := node.get("items").elements():
                schema["prefixItems"] = prefix
            if "additionalItems" in schema:
                schema["items"] = node.get("additionalItems")
        schema.pop("additionalItems", None)
        if schema.pop("dependencies", None) is not None:
            for name, needs in node.get("dependencies").members():
                keyword = "dependentRequired" if isinstance(needs.value, list) else "dependentSchemas"
                stated = node.holding(schema).get(keyword).expect(dict, {})
                schema[keyword] = {**stated, name: needs.value if isinstance(needs.value, list) else needs}
        return schema

    def _ref_stands_alone(self, node: Node) -> bool:
        for holder in (node, *node.ancestors()):
            if isinstance(uri := holder.value.get("$schema"), str) and (draft := draft_named(uri)):
                return draft <= 7
        return self.ignores_ref_siblings

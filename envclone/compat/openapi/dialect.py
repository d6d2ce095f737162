"""What OpenAPI adds to JSON Schema, rewritten as plain 2020-12."""

from collections.abc import Iterator
from typing import Any

from envclone.compat.dialect import WITHOUT_EFFECT, Dialect
from envclone.compat.json_schema.keywords import CONSTRAINING
from envclone.compat.json_schema.translate import RANGE_BY_FORMAT
from envclone.compat.limits import Undecided
from envclone.compat.openapi import wire
from envclone.compat.openapi.discriminators import UNIONS, Discriminators, conjuncts
from envclone.compat.references import Node

NULLABLE = ("nullable", "x-nullable")
UNCHECKABLE_FORMATS = ("double", "password", "binary")
NOTES = ("nullable", "summary", "name", "collectionFormat", "contentMediaType", "contentEncoding")
COMBINING = ("allOf", "anyOf", "oneOf")
EXTENSIBLE_ENUM = "x-extensible-enum"
HINTS = frozenset(
    (
        "contentEncoding", "contentMediaType", "contentSchema", EXTENSIBLE_ENUM, "propertyNames", "patternProperties",
        "unevaluatedProperties",
    )
)  # fmt: skip


class OpenApiDialect(Dialect):
    """`hidden` is `readOnly` for what a client sends, and `writeOnly` for what it is sent.

    Such a property is never required. It is never `sending`'s to send, but its receiver still knows its schema.
    """

    def __init__(self, root: Node, version: str, hidden: str | None, *, sending: bool) -> None:
        super().__init__(ignores_ref_siblings=version != "3.1")
        self._hidden, self._sending = hidden, sending
        self._discriminators = Discriminators(root)
        self._copies: dict[tuple[int, frozenset[str]], Node] = {}
        self.has_hidden = False
        self.hints: set[str] = set()
        """The keywords of `HINTS`, and the formats `byte` and `binary`, that were met so far."""

    def rewrite(self, node: Node) -> dict[str, Any]:
        if self.ignores_ref_siblings and any(node.value.get(word) is True for word in NULLABLE):
            return _or_null(node)
        self.hints.update(HINTS.intersection(node.value))
        if (name := node.value.get("format")) in ("byte", "binary"):
            self.hints.add(name)
        schema = self._discriminators.rewrite(node) or self._untagged(node)
        if self._hidden and not {"properties", "required", "allOf"}.isdisjoint(schema):
            self._hide(node.holding(schema))
        return schema

    def _untagged(self, node: Node) -> dict[str, Any]:
        schema = super().rewrite(node)
        _refuse_stray(node, schema)
        if schema.get("nullable") is False:
            del schema["nullable"]
        schema.pop("collectionFormat", None)
        if schema.get("type") == "file":
            schema["type"] = "string"
        _apply_format(schema)
        _retype_enum(schema)
        self._discriminators.inherit(node, schema)
        return schema

    def _hide(self, node: Node) -> None:
        schema, names = node.value, self._hidden_names(node)
        # What a branch hides, the whole cannot require.
        branches = (branch for union in UNIONS for branch in node.get(union).elements())
        if not (optional := names.union(*map(self._hidden_names, branches))):
            return
        self.has_hidden = True
        schema.update(self._not_requiring(node, optional).value)
        if self._sending and "properties" in schema:
            schema["properties"] = {name: False if name in names else member for name, member in _properties(node)}

    def _hidden_names(self, node: Node) -> frozenset[str]:
        members = (each for part in conjuncts(node) for each in _properties(part))
        return frozenset(name for name, member in members if self._is_hidden(member))

    def _is_hidden(self, member: Node) -> bool:
        return any(part.value.get(self._hidden) is True for part in conjuncts(member))

    def _not_requiring(self, node: Node, names: frozenset[str]) -> Node:
        """One part of an object may require what another part hides. A part that does is copied without that."""
        if not isinstance(node.value, dict):
            return node
        changes: dict[str, Any] = {}
        if isinstance(required := node.value.get("required"), list):
            kept = [name for name in required if not isinstance(name, str) or name not in names]
            changes |= {"required": kept} if kept != required else {}
        for keyword in COMBINING:
            parts = node.get(keyword).elements() if isinstance(node.value.get(keyword), list) else []
            if (copies := [self._not_requiring(part, names) for part in parts]) != parts:
                changes[keyword] = copies
        if "$ref" in node.value:
            target = node.target()
            if (key := (id(target.value), names)) not in self._copies:
                self._copies[key] = target  # for a reference that leads back here
                self._copies[key] = self._not_requiring(target, names)
            changes |= {} if self._copies[key].value is target.value else {"$ref": self._copies[key]}
        return node.holding({**node.value, **changes}) if changes else node


class LooseDialect(OpenApiDialect):
    """With `oneOf` as most authors mean it, who let its branches overlap."""

    def rewrite(self, node: Node) -> dict[str, Any]:
        schema = super().rewrite(node)
        if isinstance(schema.get("oneOf"), list):
            stated = node.holding(schema)
            choice = node.holding({"anyOf": stated.get("oneOf").elements()})
            schema["allOf"] = [*stated.get("allOf").elements(), choice]
            del schema["oneOf"]
        return schema


class ExtendedDialect(LooseDialect):
    """Also as those mean it who extend a closed object with `allOf`, or with a discriminator's property."""

    def rewrite(self, node: Node) -> dict[str, Any]:
        schema = super().rewrite(node)
        if schema.get("additionalProperties") is False and (schema.get("properties") or "allOf" in schema):
            del schema["additionalProperties"]  # A sender still keeps to what it declares.
        return schema


def _properties(node: Node) -> Iterator[tuple[str, Node]]:
    return node.get("properties").members()


def _refuse_stray(node: Node, schema: dict[str, Any]) -> None:
    """A sample message, a list of properties or a whole response would, as a schema, accept everything."""
    if CONSTRAINING.isdisjoint(schema):
        for key, value in schema.items():
            is_text_note = key in ("id", "title", "description")
            is_known = key in WITHOUT_EFFECT or key in NOTES or str(key).startswith(("x-", "$"))
            if isinstance(value, dict) if is_text_note else not is_known:
                raise Undecided(
                    f"{node.get(key).place} says {key!r}, which a schema ignores; is it under `properties`?"
                )


def _or_null(node: Node) -> dict[str, Any]:
    """Null is allowed beside a `$ref` or an `enum` too, since that is what authors and generators mean by it."""
    rest = node.holding({key: value for key, value in node.value.items() if key not in NULLABLE})
    return {"anyOf": [rest, node.holding({"type": "null"})]}


def _retype_enum(schema: dict[str, Any]) -> None:
    """`type: string` with `enum: [1, 2]` lacks its quotes. By the letter it allows nothing, and would hide a change."""
    if isinstance(values := schema.get("enum"), list):
        if schema.get("type") == "string":
            schema["enum"] = [wire.text_of(each) if isinstance(each, int | float) else each for each in values]
        elif schema.get("type") in ("integer", "number", "boolean"):
            schema["enum"] = [wire.parsed(each) if isinstance(each, str) else each for each in values]


def _apply_format(schema: dict[str, Any]) -> None:
    """A narrow integer is held in a variable of that width, so its range is a real limit."""
    name, types = schema.get("format"), schema.get("type")
    if name in UNCHECKABLE_FORMATS:
        del schema["format"]
    elif isinstance(name, str) and "int" in name and name in RANGE_BY_FORMAT and name != "int64" and types != "string":
        del schema["format"]
        least, most = RANGE_BY_FORMAT[name]
        for keyword, limit, tighter in (("minimum", least, max), ("maximum", most, min)):
            if isinstance(stated := schema.get(keyword, limit), int | float):
                schema[keyword] = tighter(stated, limit)

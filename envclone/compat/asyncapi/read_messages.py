"""Reading a message, with its traits applied."""

from typing import Any

from envclone.compat.asyncapi.model import Message
from envclone.compat.asyncapi.schemas import Schema, Schemas
from envclone.compat.asyncapi.slips import refuse_bare_schema, refuse_near_miss
from envclone.compat.json_schema.keywords import APPLICATORS, HOLD_BY_NAME
from envclone.compat.limits import Budget, Undecided
from envclone.compat.references import Node

AVRO = "application/vnd.apache.avro"
AVRO_ONLY_TYPES = ("record", "enum", "fixed", "map", "int", "long", "float", "double", "bytes")


class Messages:
    """Each message of a document is read once, so that one which is used twice is one object."""

    def __init__(self, root: Node, version: int, schemas: Schemas) -> None:
        self._root, self._version, self._schemas = root, version, schemas
        self._read: dict[object, Message] = {}
        self._budget = Budget()

    def at(self, written: Node, key: str = "") -> Message:
        """`key` is what a channel or the components call it."""
        try:
            node = written.resolved()
            if node.identity not in self._read:
                self._read[node.identity] = self._message(node)
        except Undecided as undecided:
            return Message(written, (key,) if key else (), doubt=str(undecided))
        message = self._read[node.identity]
        defined_as = node.keys[-1] if node is not written and node.keys else ""
        names = (*message.names, defined_as, key)
        message.names = tuple(
            dict.fromkeys(name for name in names if isinstance(name, str) and name not in ("", "message"))
        )
        return message

    def of_payload(self, node: Node) -> Message:
        return Message(node, parts={"payload": self._schema(node)})

    def choices(self, written: Node) -> list[Message]:
        """Of an operation in version 2, where a message can be a `oneOf` of messages."""
        found, waiting, seen = [], [written], set()
        for each in waiting:
            try:
                node = each.resolved()
            except Undecided:
                node = each
            if node.get("oneOf").value is None:
                found.append(self.at(each))
            elif node.identity not in seen:
                seen.add(node.identity)
                waiting += node.get("oneOf").elements()
        return found

    def _message(self, node: Node) -> Message:
        node.expect(dict)
        refuse_bare_schema(node)
        for key in ("payload", "headers", "traits"):
            refuse_near_miss(node, "a message", key)
        traits = [trait.resolved() for trait in node.get("traits").elements()]
        # From the weakest. Up to version 2, a trait overrides its message.
        layers = [node, *traits] if self._version == 2 else [*traits, node]

        def stated(*keys: str) -> list[Node]:
            found = layers
            for key in keys:
                found = [part for layer in found if (part := layer.resolved().get(key)).value is not None]
            return found

        def text(*keys: str) -> str:
            return str(found[-1].expect(str)) if (found := stated(*keys)) else ""

        message = Message(node, (text("messageId"), text("name")), correlation=text("correlationId", "location"))
        message.content_type = text("contentType") or self._root.get("defaultContentType").expect(str, "")
        if payloads := stated("payload"):
            message.parts["payload"] = self._schema(payloads[-1], text("schemaFormat"))
        if headers := [self._schema(each) for each in stated("headers")]:
            message.parts["headers"] = self._merged_headers(headers)
        if keys := stated("bindings", "kafka", "key"):
            message.parts["key"] = self._key(keys[-1])
        return message

    def _schema(self, node: Node, schema_format: str = "") -> Schema:
        if self._version == 3:
            holder = node.resolved()
            if holder.get("schemaFormat").value is not None or holder.get("schema").value is not None:
                node, schema_format = holder.get("schema"), holder.get("schemaFormat").expect(str, "")
                if node.value is None:
                    raise holder.error("a schemaFormat needs the schema beside it, under `schema`")
        return self._schemas.at(node, schema_format)

    def _key(self, node: Node) -> Schema:
        """Kafka's binding takes Avro without saying so."""
        reference = str(node.get("$ref").value)
        is_avro = ".avsc" in reference or node.resolved().get("type").value in AVRO_ONLY_TYPES
        return self._schemas.at(node, AVRO) if is_avro else self._schema(node)

    def _merged_headers(self, layers: list[Schema]) -> Schema:
        merged = layers[0]
        for layer in layers[1:]:
            if merged.format != "json-schema" or layer.family != merged.family:
                raise Undecided(f"{layer.node.place} is merged with a trait's headers, in a format that is not merged")
            merged = Schema(self._patched(merged.node, layer.node, by_name=False), layer.family, layer.extractor)
        return merged

    def _patched(self, base: Node, patch: Node, *, by_name: bool) -> Node:
        """JSON Merge Patch, in which each subschema keeps its own place."""
        self._budget.spend()
        base, patch = base.resolved(), patch.resolved()
        if not (isinstance(base.value, dict) and isinstance(patch.value, dict)) or base.value is patch.value:
            return patch
        merged: dict[str, Any] = {}
        for key, member in (dict(base.members()) | dict(patch.members())).items():
            if not by_name and key not in APPLICATORS:
                merged[key] = member.value
            elif key in base.value and key in patch.value:
                merged[key] = self._patched(base.get(key), member, by_name=not by_name and key in HOLD_BY_NAME)
            else:
                merged[key] = member
            if key in patch.value and member.value is None:
                del merged[key]
        return patch.holding(merged)

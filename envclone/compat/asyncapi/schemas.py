"""The schema of a payload, of headers or of a key, as a side that another checker can take."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote

from envclone.compat.asyncapi.inlined import Inlined
from envclone.compat.dialect import Dialect
from envclone.compat.extract import Extract, Extractor
from envclone.compat.limits import Undecided
from envclone.compat.openapi.dialect import OpenApiDialect
from envclone.compat.openapi.discriminators import Discriminators
from envclone.compat.references import Node
from envclone.compat.registry import checker_for
from envclone.compat.side import Side
from envclone.model.errors import InputError

FAMILY_BY_MEDIA_TYPE = {
    "application/vnd.aai.asyncapi": "asyncapi",
    "application/schema": "asyncapi",  # AsyncAPI's own schemas are draft 7 and a little more.
    "application/vnd.oai.openapi": "openapi",
    "application/vnd.apache.avro": "avro",
}
# As in the specification's own example, the fragment is the name of a type and no pointer.
AVRO_TYPE_IN_FILE = re.compile(r"([^:#]+\.avsc)/?#([^/].*)")


class AsyncApiDialect(Dialect):
    def __init__(self, root: Node) -> None:
        super().__init__(ignores_ref_siblings=True)
        self._discriminators = Discriminators(root)

    def rewrite(self, node: Node) -> dict[str, Any]:
        if tagged := self._discriminators.rewrite(node):
            return tagged
        schema = super().rewrite(node)
        self._discriminators.inherit(node, schema)
        return schema


class Outline(NamedTuple):
    """What a JSON Schema names, at any depth."""

    properties: set[str]
    constants: set[str]


class Schemas:
    """Makes the schemas of one document."""

    def __init__(self, root: Node) -> None:
        self._extractors = {
            "asyncapi": Extractor(AsyncApiDialect(root)),
            "openapi": Extractor(OpenApiDialect(root, "3.0", None, sending=False)),
        }

    def at(self, node: Node, schema_format: str = "") -> "Schema":
        media_type = re.split(r"[+;]", schema_format)[0].strip().lower()
        family = FAMILY_BY_MEDIA_TYPE.get(media_type, schema_format) if schema_format else "asyncapi"
        return Schema(node, family, self._extractors.get(family))


@dataclass(eq=False)
class Schema:
    node: Node
    family: str
    """asyncapi, openapi, avro, or a `schemaFormat` that is not read."""
    extractor: Extractor | None

    @property
    def format(self) -> str:
        return "json-schema" if self.extractor else self.family

    @cached_property
    def side(self) -> Side:
        if self.extractor:
            return self.extractor.extract(self.node)
        if self.family == "avro":
            return _avro_side(self.node)
        raise Undecided(f"{self.node.place} has the schemaFormat {self.family}, which is not compared")

    @cached_property
    def content(self) -> object:
        """Equal for two schemas that say the same."""
        if self.extractor:
            return self.side.fingerprint()
        if self.family == "avro":
            return self  # It may name the types of other files.
        return self.family, Inlined(self.node).given

    @cached_property
    def outline(self) -> Outline:
        found = Outline(set(), set())
        values = [self.side.data] if isinstance(self.side, Extract) else []
        for value in values:
            if isinstance(value, dict):
                found.properties.update(value["properties"] if isinstance(value.get("properties"), dict) else ())
                found.constants.update(repr(value[keyword]) for keyword in ("const", "enum") if keyword in value)
                values += value.values()
            elif isinstance(value, list):
                values += value
        return found

    def validate(self) -> None:
        with suppress(Undecided):
            if self.format in ("json-schema", "avro"):
                checker_for(self.format).validate(self.side)
            else:
                Inlined(self.node)

    def holding(self, value: Any) -> "Schema":
        """Another schema of this family, in this place. `value` may hold nodes."""
        return Schema(self.node.holding(value), self.family, self.extractor)


def either(schemas: Sequence[Schema]) -> Schema:
    """One schema for all the values of these, which are of one document."""
    first = schemas[0]
    if len(schemas) == 1:
        return first
    require_one_family(schemas)
    if first.family != "avro":
        return first.holding({"anyOf": [schema.node for schema in schemas]})
    union = first.holding(list({schema.node.resolved().identity: schema.node for schema in schemas}.values()))
    try:
        union.validate()
    except InputError as error:
        raise Undecided(f"the Avro payloads of one channel do not make a union: {error.problems[0]}") from None
    return union


def require_one_family(schemas: Sequence[Schema]) -> None:
    for other in schemas:
        if other.family != schemas[0].family:
            places = f"{schemas[0].node.place} and {other.node.place}"
            raise Undecided(f"{places} have different schema formats, and are not taken together")


def _avro_side(node: Node) -> Side:
    reference = node.get("$ref").value
    if node.side.path and isinstance(reference, str) and (named := AVRO_TYPE_IN_FILE.fullmatch(reference)):
        side = node.side.beside(node.follow(named[1]).side.given)
        side.fragment = unquote(named[2])
        return side
    target = node.resolved()
    # As a file of its own, it can use the types of its neighbours.
    is_file = target.side.path is not None and target.side.path.suffix == ".avsc" and target.value is target.side.data
    return target.side if is_file else Inlined(target)

"""The part of an OpenAPI document that one consumer calls, as a document that stands alone."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from envclone.compat.dialect import Dialect
from envclone.compat.json_schema.keywords import APPLICATORS, HOLD_BY_NAME
from envclone.compat.openapi.discriminators import conjuncts
from envclone.compat.openapi.fragments import schemas_of
from envclone.compat.openapi.model import Operation
from envclone.compat.openapi.outline import kinds
from envclone.compat.openapi.reader import api_of
from envclone.compat.openapi.routing import Route
from envclone.compat.openapi.schemas import flows_of
from envclone.compat.references import Node
from envclone.compat.side import Side

Called = Mapping[Route, Collection[str] | None]
"""Each route with the names in its queries, or None if those are not all known."""

# The section of `components` that each key's value belongs to, and whether the key holds several by name.
HELD = {
    "schema": ("schemas", False),
    "requestBody": ("requestBodies", False),
    "responses": ("responses", True),
    "headers": ("headers", True),
    "content": ("", True),
    "encoding": ("", True),
}
SECTIONS_IN_2 = {"schemas": "definitions", "parameters": "parameters", "responses": "responses"}
# Prose and samples, what the consumer was not seen to use, and what only said where a schema was.
LEFT_OUT = frozenset(
    (
        "description", "example", "examples", "externalDocs", "tags", "links", "callbacks", "servers", "schemes",
        "$schema", "$id", "id", "$anchor", "$defs", "definitions", "$comment",
    )
)  # fmt: skip
EXTENSIONS_WITH_EFFECT = ("x-nullable", "x-discriminator-value", "x-ms-discriminator-value")


def as_used(side: Side, called: Called, title: str) -> dict[str, Any]:
    """In the version of the original. Raises `Undecided` if a part that it needs is not at hand."""
    return _Subset(side).document(called, title)


class _Subset:
    def __init__(self, side: Side) -> None:
        self._api, self._flows = api_of(side), flows_of(side)
        self._root, self._is_2 = self._api.root, self._api.version == "2.0"
        self._names: dict[object, str] = {}
        self._sections: dict[str, dict[str, Any]] = {}
        self._waiting: list[tuple[str, str, str, Node]] = []

    def document(self, called: Called, title: str) -> dict[str, Any]:
        stated = self._root.value
        document = {"swagger": "2.0"} if self._is_2 else {"openapi": _whole_version(stated["openapi"])}
        head: dict[str, Any] = {**document, "info": {"title": title, "version": "1"}}
        bases = _bases(called)
        if self._is_2:
            head |= {key: stated[key] for key in ("basePath", "consumes", "produces") if key in stated}
        elif bases != [""]:
            head["servers"] = _servers(bases)
        paths: dict[str, Any] = {}
        for operation in self._api.operations:
            if own := {route: names for route, names in called.items() if route.operation is operation}:
                copy = paths.setdefault(operation.path, {})[operation.method.lower()] = self._operation(operation, own)
                copy |= {"servers": _servers(_bases(own))} if _bases(own) != bases else {}
        # A queue, since references may chain further than Python recurses.
        for home, name, section, target in self._waiting:
            self._sections[home][name] = self._contents(target, section)
        sections = {section: dict(sorted(members.items())) for section, members in sorted(self._sections.items())}
        return {**head, "paths": paths, **(sections if self._is_2 or not sections else {"components": sections})}

    def _operation(self, operation: Operation, called: Called) -> dict[str, Any]:
        node = operation.node
        rest = {key: value for key, value in node.value.items() if key not in ("parameters", "security")}
        copy: dict[str, Any] = self._contents(node.holding(rest), "")
        front: dict[str, Any] = {key: copy.pop(key) for key in ("summary", "operationId") if key in copy}
        if parameters := [self._copy(each, "parameters") for each in self._parameters(operation, called)]:
            front["parameters"] = parameters
        if any(alternatives := operation.security.alternatives):
            front["security"] = [{each.name: sorted(each.scopes) for each in one} for one in alternatives]
            for name in (each.name for one in alternatives for each in one):
                self._add_scheme(name)
        return front | copy

    def _parameters(self, operation: Operation, called: Called) -> list[Node]:
        """Those of the path too, but not the optional ones of the query that were never sent."""
        item = self._root.get("paths").resolved().get(operation.path)
        shared = (item if "parameters" in item.value else item.resolved()).get("parameters")
        written = {
            (each.resolved().value["in"], each.resolved().value.get("name")): each
            for each in (*shared.elements(), *operation.node.get("parameters").elements())
        }
        if None not in called.values():
            sent = {part for names in called.values() for name in names or () for part in (name, name.split("[")[0])}
            for key, each in operation.parameters.items():
                is_unsent = each.location == "query" and not each.required and each.name not in sent
                # The properties of an object may travel under their own names.
                if is_unsent and not (sent and "object" in kinds(self._flows.to_api.sent(each.schema))):
                    del written[key]
        return list(written.values())

    def _add_scheme(self, name: str) -> None:
        section = "securityDefinitions" if self._is_2 else "securitySchemes"
        schemes = (self._root if self._is_2 else self._root.get("components")).get(section).resolved()
        self._sections.setdefault(section, {})[name] = {
            key: each.value for key, each in _kept(schemes.get(name).resolved())
        }

    def _copy(self, node: Node, section: str) -> Any:
        if section == "schemas" or not isinstance(node.value, dict) or "$ref" not in node.value:
            return self._contents(node, section)
        if not section or (self._is_2 and section not in SECTIONS_IN_2):
            return self._contents(node.resolved(), section)
        return {"$ref": self._reference(node.resolved(), section)}

    def _contents(self, node: Node, section: str) -> Any:
        if not isinstance(node.value, dict):
            return node.value
        if section == "schemas":
            return self._schema(node)
        copy = {"description": str(node.value.get("description") or "")} if section == "responses" else {}
        return copy | {key: self._member(key, member) for key, member in _kept(node)}

    def _member(self, key: str, member: Node) -> Any:
        if key not in HELD or member.value is None:
            return member.value
        section, is_several = HELD[key]
        if not is_several:
            return self._copy(member, section)
        named = _kept(member.resolved()) if key == "responses" else member.members()
        return {name: self._copy(each, section) for name, each in named}

    def _schema(self, node: Node) -> Any:
        if isinstance(node.value, list):
            return [self._schema(each) for each in node.elements()]
        if not isinstance(node.value, dict):
            return node.value
        # A file of an older draft loses its `$schema` here, so it is respelt.
        stated = node.holding(Dialect().rewrite(node)) if self._api.version == "3.1" else node
        copy: dict[str, Any] = {}
        for key, member in _kept(stated):
            if key == "$ref":
                copy[key] = self._reference(node.target(), "schemas")
            elif key in HOLD_BY_NAME and isinstance(member.value, dict):
                copy[key] = {name: self._schema(each) for name, each in member.members()}
            elif key in (*APPLICATORS, "additionalItems"):
                copy[key] = self._schema(member)
            else:
                copy[key] = self._discriminator(node) if key == "discriminator" else member.value
        return copy

    def _discriminator(self, node: Node) -> Any:
        """It reaches the schemas that it maps, and the heirs of its own, with no `$ref` to them."""
        named, stated = schemas_of(self._root).resolved(), node.get("discriminator")
        for _, heir in () if {"oneOf", "anyOf"} & node.value.keys() else named.members():
            if any(part.identity == node.identity for part in conjuncts(heir)):
                self._reference(heir, "schemas")
        mapping = {
            value: self._reference(
                named.get(to.value) if to.value in (named.value or ()) else to.follow(to.value), "schemas"
            )
            for value, to in stated.get("mapping").members()
        }
        return {**stated.value, "mapping": mapping} if mapping else stated.value

    def _reference(self, target: Node, section: str) -> str:
        """A part keeps the name that it had, which a discriminator may rely on."""
        target.resolved()  # It refuses a loop.
        while isinstance(target.value, dict) and target.value.keys() == {"$ref"}:
            target = target.target()
        home = SECTIONS_IN_2[section] if self._is_2 else section
        if (key := (section, target.identity)) not in self._names:
            members = self._sections.setdefault(home, {})
            own = target.keys[-1] if target.keys else target.side.path.stem if target.side.path else section
            name = stem = re.sub(r"[^A-Za-z0-9_.-]+", "_", str(own)) or "_"
            number = 1
            while name in members:
                name = f"{stem}{(number := number + 1)}"
            self._names[key], members[name] = name, None
            self._waiting.append((home, name, section, target))
        return f"#/{'' if self._is_2 else 'components/'}{home}/{self._names[key]}"


def _kept(node: Node) -> list[tuple[str, Node]]:
    members = ((key, member) for key, member in node.members() if key not in LEFT_OUT)
    return [(key, member) for key, member in members if not key.startswith("x-") or key in EXTENSIONS_WITH_EFFECT]


def _bases(called: Called) -> list[str]:
    return sorted({route.template.removesuffix(route.operation.path) for route in called})


def _servers(bases: list[str]) -> list[dict[str, str]]:
    return [{"url": base or "/"} for base in bases]


def _whole_version(stated: object) -> str:
    return ".".join(f"{stated}.0.0".split(".")[:3])

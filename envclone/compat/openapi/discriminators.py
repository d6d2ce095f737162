"""A discriminator as what it does: a union in which one property's value picks the branch."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from envclone.compat.limits import Undecided
from envclone.compat.references import Node

UNIONS = ("oneOf", "anyOf")
# Marks a copy of a schema as that schema alone, and not the choice among its heirs.
ALONE = "x-envclone-alone"


class Discriminators:
    def __init__(self, root: Node) -> None:
        self._root = root

    def rewrite(self, node: Node) -> dict[str, Any] | None:
        """The tagged union that a schema with a discriminator stands for."""
        if not _has_discriminator(node) or ALONE in node.value:
            return None
        stated = node.get("discriminator")
        tag = stated.value if isinstance(stated.value, str) else stated.get("propertyName").expect(str)
        mapped = [(value, self._mapped(target)) for value, target in stated.get("mapping").members()]
        union = next((keyword for keyword in UNIONS if keyword in node.value), None)
        if union is None:
            family = {each.identity: each for each in (node, *self._heirs(node), *(target for _, target in mapped))}
            if len(family) == 1:
                return None
            members = [_alone(each) if _has_discriminator(each) else _reference(each) for each in family.values()]
            return {"anyOf": [_tagged(*pair, tag, mapped) for pair in zip(members, family.values(), strict=True)]}
        branches = [_tagged(branch, _named(branch), tag, mapped) for branch in node.get(union).elements()]
        rest = node.holding({key: value for key, value in node.value.items() if key not in (union, "discriminator")})
        choice = {"anyOf": branches}
        return {"allOf": [rest, choice]} if rest.value.keys() - {"title", "description"} else choice

    def inherit(self, node: Node, schema: dict[str, Any]) -> None:
        """In an heir's `allOf`, the parent is only its own keywords. Anywhere else it is any of its family."""
        if isinstance(schema.get("allOf"), list) and node.identity in self._lineage[1]:
            parts = node.holding(schema).get("allOf").elements()
            schema["allOf"] = [self._as_parent(part, node) for part in parts]

    def _as_parent(self, part: Node, heir: Node) -> Node:
        parent = _named(part)
        if parent is part or not _has_discriminator(parent):
            return part
        branches = [_named(each).identity for union in UNIONS for each in parent.get(union).elements()]
        if branches and heir.identity not in branches:
            return part
        return _alone(parent, without=UNIONS)

    def _mapped(self, target: Node) -> Node:
        written = target.expect(str)
        named = self._schemas.get(written)
        return named if named.value is not None else target.follow(written)

    def _heirs(self, parent: Node) -> list[Node]:
        found = {parent.identity: parent}
        for each in (waiting := [parent]):
            for heir in self._lineage[0].get(each.identity, ()):
                if heir.identity not in found:
                    found[heir.identity] = heir
                    waiting.append(heir)
        return waiting[1:]

    @cached_property
    def _schemas(self) -> Node:
        is_2 = "swagger" in self._root.value
        return (self._root.get("definitions") if is_2 else self._root.get("components").get("schemas")).resolved()

    @cached_property
    def _lineage(self) -> tuple[dict[object, list[Node]], set[object]]:
        """Each schema's direct heirs among the named schemas, and all those heirs."""
        heirs: dict[object, list[Node]] = defaultdict(list)
        for _, written in self._schemas.members():
            with suppress(Undecided):
                heir = written.resolved()
                for part in heir.get("allOf").elements():
                    heirs[_named(part).identity].append(heir)
        return heirs, {heir.identity for family in heirs.values() for heir in family}


def conjuncts(node: Node) -> Iterator[Node]:
    """The schema, and all that its `$ref` and `allOf` bring in."""
    nodes, seen = [node], set()
    for part in nodes:
        if isinstance(part.value, dict) and id(part.value) not in seen:
            seen.add(id(part.value))
            yield part
            nodes += [part.target()] if "$ref" in part.value else []
            nodes += part.get("allOf").elements() if "allOf" in part.value else []


def _has_discriminator(node: Node) -> bool:
    return isinstance(node.value, dict) and node.value.get("discriminator") is not None


def _named(branch: Node) -> Node:
    return branch.resolved() if isinstance(branch.value, dict) and "$ref" in branch.value else branch


def _reference(target: Node) -> Node:
    return target.holding({"$ref": target})


def _alone(node: Node, without: tuple[str, ...] = ()) -> Node:
    return node.holding({**{key: value for key, value in node.value.items() if key not in without}, ALONE: True})


def _tagged(branch: Node, target: Node, tag: str, mapped: list[tuple[str, Node]]) -> Node:
    """A branch that lists its own values for the tag keeps them, unless the mapping picks among them."""
    values: list[Any] = [value for value, each in mapped if _named(each).identity == target.identity]
    own = _own_values(target, tag)
    if own is not None:
        values = [value for value in values if value in own]
    elif not values and target is not branch and (name := _name(target)) not in dict(mapped):
        values = [name]
    tagging = {"required": [tag], **({"properties": {tag: {"enum": values}}} if values else {})}
    return branch.holding({"allOf": [branch, branch.holding(tagging)]})


def _own_values(target: Node, tag: str) -> list[Any] | None:
    """None if a name may be put for the tag. One that the schema refuses would take the branch out of the proof."""
    stated = [each.value for part in conjuncts(target) for each in conjuncts(part.get("properties").get(tag))]
    lists = [[each["const"]] if "const" in each else each["enum"] for each in stated if {"const", "enum"} & each.keys()]
    lists = [each for each in lists if isinstance(each, list)]
    if not lists:
        return None if all(_takes_name(each, _name(target)) for each in stated) else []
    common = [value for value in lists[0] if all(value in each for each in lists)]
    # A parent often lists the names of all its heirs, which says nothing of this one.
    return None if len(common) > 1 and _name(target) in common else common


def _takes_name(schema: dict[str, Any], name: str) -> bool:
    least, most = schema.get("minLength"), schema.get("maxLength")
    is_misfit = (isinstance(least, int) and len(name) < least) or (isinstance(most, int) and len(name) > most)
    return "string" in str(schema.get("type", "string")) and "pattern" not in schema and not is_misfit


def _name(target: Node) -> str:
    if stated := target.get("x-ms-discriminator-value").value or target.get("x-discriminator-value").value:
        return str(stated)
    return str(target.keys[-1]) if target.keys else target.side.path.stem if target.side.path else ""

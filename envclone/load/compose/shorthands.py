"""The shapes of keys that have a short form of their own. Ports and mounts have their own modules."""

import re

from envclone.load.compose.node import Node, record
from envclone.load.compose.shapes import Scope, Shape, conform, list_of, mapping_of, section
from envclone.load.compose.values import boolean, host_path, not_a, pairs, text, whole
from envclone.model.container import named_service

NAME = re.compile(r"[a-zA-Z0-9._-]+")
REMOTE = re.compile(r"[a-z][a-z0-9+.-]*://|git@|github\.com/")
TEST_KINDS = ("CMD", "CMD-SHELL", "NONE")


def named(item: Shape) -> Shape:
    """A mapping whose keys become names on the engine."""

    def shape(node: Node, scope: Scope) -> Node:
        for name, child in node.entries.items():
            if not NAME.fullmatch(name):
                message = f"{name!r} cannot be a name in {scope.path}; use letters, digits and . _ - only"
                scope.findings.refuse("bad-name", message, child.location)
        return mapping_of(item)(node, scope)

    return shape


def names_or(long: Shape, **implied: object) -> Shape:
    """A mapping, or a list of its keys."""

    def shape(node: Node, scope: Scope) -> Node:
        if isinstance(node.value, list):
            names = list_of(text)(node, scope).members
            node = node.holding({name.value: record(name, **implied) for name in names})
        elif not isinstance(node.value, dict):
            raise ValueError("must be a list of names, or a mapping")
        return mapping_of(long)(node, scope)

    return shape


def build_context(node: Node, scope: Scope) -> Node:
    is_path = not REMOTE.match(text(node, scope).value) and named_service(node.value) is None
    return host_path(node, scope) if is_path else node


def build_contexts(node: Node, scope: Scope) -> Node:
    return mapping_of(build_context)(pairs(node, scope), scope)


def health_test(node: Node, scope: Scope) -> Node:
    if isinstance(node.value, str):
        return node.holding(("CMD-SHELL", node.value))
    words = list_of(text)(node, scope).values()
    if words and words[0] not in TEST_KINDS:
        raise ValueError(f"must start with one of: {', '.join(TEST_KINDS)}")
    return node.holding(words)


def extra_hosts(node: Node, scope: Scope) -> Node:
    """A list of (name, address)."""
    if isinstance(node.value, dict):
        lists = mapping_of(list_of(text, or_one=True))(node, scope).entries
        items = [item.holding(f"{name}={item.value}") for name, found in lists.items() for item in found.members]
        node = node.holding(items)
    return node.holding([host for item in list_of(_host)(node, scope).members for host in item.value])


def _host(node: Node, scope: Scope) -> Node:
    name, sign, addresses = text(node, scope).value.partition("=" if "=" in node.value else ":")
    if not name or not sign or ":" in name:
        raise not_a(node, "NAME=ADDRESS")
    return node.holding([node.holding((name, address.strip("[]"))) for address in addresses.split(",")])


def device(node: Node) -> Node:
    source, *rest = node.value.split(":")
    if len(rest) > 2:
        raise not_a(node, "HOST[:TARGET[:rwm]]")
    return record(node, source=source, target=(rest and rest[0]) or source, permissions=rest[1] if rest[1:] else "rwm")


def ulimit(node: Node, scope: Scope) -> Node:
    if not isinstance(node.value, dict):
        limit = whole(node, scope).value
        node = record(node, soft=limit, hard=limit)
    return section("soft hard", soft=whole, hard=whole)(node, scope)


def device_count(node: Node, scope: Scope) -> Node:
    return node.holding(-1) if str(node.value).lower() == "all" else whole(node, scope)


def all_gpus_or(requests: Shape) -> Shape:
    def shape(node: Node, scope: Scope) -> Node:
        return requests(node.holding([record(node, count=-1)]) if node.value == "all" else node, scope)

    return shape


def external(node: Node, scope: Scope) -> Node:
    return section(name=text)(node, scope) if isinstance(node.value, dict) else boolean(node, scope)


def with_folder(volume: Shape) -> Shape:
    """A volume. One whose driver_opts bind a folder of the host gets that as `folder`."""

    def shape(node: Node, scope: Scope) -> Node:
        node = volume(node, scope)
        flags = (node.get("driver_opts", "o") or "").split(",")
        if not (node.get("driver_opts", "device") and {"bind", "rbind"}.intersection(flags)):
            return node
        return node.holding(node.entries | {"folder": conform(node.child("driver_opts", "device"), host_path, scope)})

    return shape


def with_variable(payload: Shape) -> Shape:
    """A secret or a config. It gets its variable's value as `text` here, where an include's own .env is known."""

    def shape(node: Node, scope: Scope) -> Node:
        node = payload(node, scope)
        if (variable := node.get("environment")) is None:
            return node
        return node.holding(node.entries | {"text": node.holding(scope.variables.get(variable), replaces=True)})

    return shape


def environment(node: Node, scope: Scope) -> Node:
    """A list's bare names are looked up here, where an include's own .env is known. Compose does so for lists only."""
    if not isinstance(node.value, list):
        return pairs(node, scope)
    entries = pairs(node, scope).entries
    return node.holding(
        {
            name: item.holding(scope.variables.get(name), replaces=True) if item.value is None else item
            for name, item in entries.items()
        }
    )

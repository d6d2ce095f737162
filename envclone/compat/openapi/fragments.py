"""What `FILE#FRAGMENT` picks out of an OpenAPI document: a schema, a path or an operation."""

from dataclasses import replace

from envclone.compat.openapi.model import Api
from envclone.compat.openapi.reader import api_of
from envclone.compat.openapi.vocabulary import METHODS
from envclone.compat.references import Node, root_of, tokens_of
from envclone.compat.side import Side
from envclone.model.suggest import suggest


def named_schema(side: Side) -> Node | None:
    """None if there is no fragment, or if it names calls."""
    if not side.fragment:
        return None
    root = root_of(side)
    if not side.fragment.startswith("/"):
        schemas = dict(schemas_of(root).resolved().members())
        if side.fragment not in schemas:
            raise side.error("bad-reference", f"#{side.fragment} names no schema; {suggest(side.fragment, schemas)}")
        return schemas[side.fragment]
    node = root.follow(f"#{side.fragment}")
    keys, home = tuple(tokens_of(side.fragment)), schemas_of(root).keys
    if (keys[: len(home)] == home and keys != home) or "schema" in keys:
        return node
    if keys[0] in ("paths", "webhooks") and (len(keys) == 2 or (len(keys) == 3 and keys[2] in METHODS)):
        return None
    example = "/".join(map(str, home))
    message = f"#{side.fragment} is not a schema, a path or an operation; write #/{example}/NAME or #/paths/~1PATH/get"
    raise side.error("bad-reference", message, *(node.keys if node.side is side else ()))


def chosen_api(side: Side) -> Api:
    """With only the operations that the fragment names, if there is one."""
    api = api_of(side)
    if not side.fragment:
        return api
    section, path, *method = tokens_of(side.fragment)
    listed = api.operations if section == "paths" else api.webhooks
    kept = tuple(each for each in listed if each.path == path and method in ([], [each.method.lower()]))
    return replace(api, operations=kept if section == "paths" else (), webhooks=() if section == "paths" else kept)


def schemas_of(root: Node) -> Node:
    return root.get("definitions") if "swagger" in root.expect(dict) else root.get("components").get("schemas")

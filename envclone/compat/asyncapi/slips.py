"""Keys that were meant to have effect, and that would leave a message out of the proof."""

from difflib import get_close_matches

from envclone.compat.references import Node

SCHEMA_KEYS = ("type", "properties", "required", "allOf", "anyOf", "schema", "fields")


def refuse_near_miss(node: Node, kind: str, meant: str) -> None:
    """Where the key that is `meant` is absent, another that looks like it is bad input."""
    if meant not in node.expect(dict, {}):
        for key, member in node.members():
            is_like = not key.startswith("x-") and get_close_matches(key.lower()[:100], [meant], cutoff=0.8)
            if is_like and isinstance(member.value, dict | list):
                raise member.error(f"{kind} has no {key!r}; did you mean {meant!r}?")


def refuse_bare_schema(message: Node) -> None:
    if "payload" not in message.value and (key := next((key for key in SCHEMA_KEYS if key in message.value), None)):
        raise message.get(key).error(f"a message has no {key!r}; put its schema under `payload`")

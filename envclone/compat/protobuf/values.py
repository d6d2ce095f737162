"""Messages as plain trees, to and from the protobuf runtime."""

import math
from base64 import b64encode
from typing import Any, TypeAlias

from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from envclone.compat.protobuf.scalars import kind_of
from envclone.compat.protobuf.schema import Field, MessageType, Schema, is_map

Tree: TypeAlias = dict[int, list[Any]]
"""The values of each field that is set, by its number. A message or a map's entry is a tree in turn."""


def new_message(message: MessageType) -> Message:
    return GetMessageClass(message)()


def fill(schema: Schema, message: Any, tree: Tree) -> None:
    for number, values in tree.items():
        field = schema.fields(message.DESCRIPTOR)[number]
        for value in values:
            if is_map(field):
                _add_entry(schema, _held(message, field), field.message_type, value)
            elif field.message_type:
                inner = _held(message, field).add() if field.is_repeated else _held(message, field)
                inner.SetInParent()
                fill(schema, inner, value)
            elif field.is_repeated:
                _held(message, field).append(value)
            elif field.is_extension:
                message.Extensions[field] = value
            else:
                setattr(message, field.name, value)


def tree_of(message: Any) -> Tree:
    def plain(value: Any) -> Any:
        return tree_of(value) if isinstance(value, Message) else value

    tree: Tree = {}
    for field, value in message.ListFields():
        if is_map(field):
            tree[field.number] = [{1: [key], 2: [plain(value[key])]} for key in sorted(value)]
        else:
            tree[field.number] = [plain(item) for item in (value if field.is_repeated else [value])]
    return tree


def values_in(tree: Tree, field: Field) -> list[Any]:
    """What a program that asks for the field gets, in a form that compares across types."""
    unset = [] if field.is_repeated or field.message_type else [field.default_value]
    return [_comparable(value) for value in tree.get(field.number, unset)]


def as_json(schema: Schema, message: MessageType, tree: Tree) -> dict[str, Any]:
    """Unlike protobuf's own JSON, this shows any value of a well-known type, and numbers as numbers."""
    shown: dict[str, Any] = {}
    for number, values in tree.items():
        field = schema.fields(message)[number]
        items = [value_as_json(schema, field, value) for value in values]
        name = f"[{field.full_name}]" if field.is_extension else field.name
        if is_map(field):
            shown[name] = {str(item["key"]): item["value"] for item in items}
        else:
            shown[name] = items if field.is_repeated else items[0]
    return shown


def value_as_json(schema: Schema, field: Field, value: Any) -> Any:
    if field.message_type:
        return as_json(schema, field.message_type, value)
    if field.enum_type and value in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[value].name
    if isinstance(value, bytes):
        return b64encode(value).decode() if kind_of(field) == "bytes" else value.decode(errors="replace")
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _comparable(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode()
    return "NaN" if isinstance(value, float) and math.isnan(value) else value


def _held(message: Any, field: Field) -> Any:
    return message.Extensions[field] if field.is_extension else getattr(message, field.name)


def _add_entry(schema: Schema, entries: Any, entry: MessageType, tree: Tree) -> None:
    key_field, value_field = entry.fields
    [key] = tree.get(1, [key_field.default_value])
    if value_field.message_type:
        fill(schema, entries[key], tree.get(2, [{}])[0])
    else:
        [entries[key]] = tree.get(2, [value_field.default_value])

"""A real queue message, held against a protobuf schema. Fields that the schema does not declare are allowed."""

import json
from base64 import b64decode
from collections.abc import Iterator
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet

from envclone.compat.limits import MOST_REASONS, Undecided
from envclone.compat.protobuf.scalars import type_of
from envclone.compat.protobuf.schema import MessageType, Schema, is_map
from envclone.compat.protobuf.values import new_message
from envclone.compat.side import Side

REFUSALS = (json_format.ParseError, TypeError, ValueError, OverflowError, AttributeError)


def message_problems(side: Side, body: str) -> list[str]:
    """What is wrong with a body that is protobuf JSON, or base64 of the binary form. Raises `Undecided` for another.

    Without a fragment, the body may be any of the schema's top messages.
    """
    schema = side.loaded(Schema)
    kinds = [schema.named_message] if schema.named_message else schema.top_messages
    if schema.named_service or not kinds:
        raise Undecided(f"{side.name} names no message")
    try:
        content = _content_of(body)
        found = []
        for kind in kinds:
            check = _binary_problems if isinstance(content, bytes) else _json_problems
            if not (problems := check(schema, kind, content)):
                return []
            found += [f"{kind.full_name} ({schema.place(kind)}): {problem}" for problem in problems]
    except json.JSONDecodeError as error:
        return [f"the message is not valid JSON: {error}"]
    except RecursionError:
        raise Undecided("the message is nested too deeply") from None
    return found[:MOST_REASONS]


def _content_of(body: str) -> Any:
    try:
        if body.lstrip().startswith(("{", "[", '"')):
            return json.loads(body)
        packed = "".join(body.strip().splitlines())
        return b64decode(packed + "=" * (-len(packed) % 4), altchars=b"-_", validate=True)
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise Undecided("the message is neither protobuf JSON nor base64") from None


def _binary_problems(schema: Schema, kind: MessageType, content: Any) -> list[str]:
    message = new_message(kind)
    try:
        message.ParseFromString(content)
    except (DecodeError, UnicodeDecodeError):
        return ["the bytes cannot be parsed as this message"]
    problems = [*_misfits(schema, message), *_missing(message)]
    if kind.fields and not problems and not message.ListFields() and len(UnknownFieldSet(message)):
        return ["it has none of the declared fields"]
    return problems


def _misfits(schema: Schema, message: Any) -> Iterator[str]:
    """The runtime sets aside, as unknown, a value that does not fit its field."""
    declared = schema.fields(message.DESCRIPTOR)
    unknown = UnknownFieldSet(message)
    for number in dict.fromkeys(unknown[index].field_number for index in range(len(unknown))):
        if number in declared:
            yield f"{declared[number].full_name} holds a value that is not {type_of(declared[number])}"
    for field, value in message.ListFields():
        for inner in value.values() if is_map(field) else value if field.is_repeated else [value]:
            if isinstance(inner, Message):
                yield from _misfits(schema, inner)


def _json_problems(schema: Schema, kind: MessageType, content: Any) -> list[str]:
    if not isinstance(content, dict) and not _has_own_json(kind):
        return ["it is not a JSON object"]
    declared, message = _declared_part(kind, content), new_message(kind)
    if kind.fields and content and not declared:
        return ["it has none of the declared fields"]
    try:
        json_format.ParseDict(declared, message, descriptor_pool=schema.pool)
    except REFUSALS as error:
        if "Can not find message descriptor" in str(error):
            raise Undecided(f"the message holds an Any of a type that {schema.name} does not declare") from None
        if "too deep" in str(error):
            raise RecursionError from None
        # The runtime's own words would repeat the value, which may be a secret.
        return [_culprit(schema, kind, declared)]
    return _missing(message)


def _culprit(schema: Schema, kind: MessageType, content: Any) -> str:
    if _has_own_json(kind) or not isinstance(content, dict):
        return f"a value is not the JSON of {kind.full_name}"
    for field in kind.fields:
        for name in {field.name, field.json_name} & content.keys():
            if _parses(schema, kind, {name: content[name]}):
                continue
            inner, value = None if is_map(field) else field.message_type, content[name]
            for item in value if field.is_repeated and isinstance(value, list) else [value]:
                if inner and isinstance(item, dict) and not _has_own_json(inner) and not _parses(schema, inner, item):
                    return _culprit(schema, inner, item)
            return f"{field.full_name} holds a value that is not {type_of(field)}"
    return f"{kind.full_name} has a field twice, or several fields of one oneof"


def _parses(schema: Schema, kind: MessageType, content: Any) -> bool:
    try:
        json_format.ParseDict(content, new_message(kind), descriptor_pool=schema.pool)
    except REFUSALS:
        return False
    return True


def _declared_part(kind: MessageType, content: Any) -> Any:
    """The runtime's own way to ignore undeclared fields also ignores misspelt enum values."""
    if not isinstance(content, dict) or _has_own_json(kind):
        return content
    fields = {name: field for field in kind.fields for name in (field.name, field.json_name)}
    part = {key: value for key, value in content.items() if key in fields}
    for key, value in part.items():
        inner = fields[key].message_type
        if is_map(fields[key]):
            if isinstance(value, dict) and (held := inner.fields_by_name["value"].message_type):
                part[key] = {name: _declared_part(held, item) for name, item in value.items()}
        elif inner and isinstance(value, list):
            part[key] = [_declared_part(inner, item) for item in value]
        elif inner:
            part[key] = _declared_part(inner, value)
    return part


def _has_own_json(kind: MessageType) -> bool:
    return bool(kind.full_name.startswith("google.protobuf."))


def _missing(message: Any) -> list[str]:
    return [f"the required field {name} is missing" for name in message.FindInitializationErrors()]

"""Small .proto texts, and the runtime's classes for them."""

from google.protobuf.message_factory import GetMessageClass

from envclone.compat.protobuf.schema import Schema
from envclone.compat.side import Side


def proto3(body, package="p"):
    return f'syntax = "proto3";\npackage {package};\n{body}'


def proto2(body):
    return f'syntax = "proto2";\npackage p;\n{body}'


def edition(body, year=2023):
    return f'edition = "{year}";\npackage p;\n{body}'


def message_class(side, name):
    schema = side.loaded(Schema) if isinstance(side, Side) else Schema(Side(side))
    return GetMessageClass(schema.messages[name])

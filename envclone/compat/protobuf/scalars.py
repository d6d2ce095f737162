"""Which values of one field type are read unchanged as another."""

from collections.abc import Collection
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from envclone.compat.protobuf.schema import Field, is_map

KINDS = {
    getattr(FieldDescriptor, name): name.removeprefix("TYPE_").lower()
    for name in dir(FieldDescriptor)
    if name.startswith("TYPE_")
}
INT32, UINT32, INT64, UINT64 = range(-(2**31), 2**31), range(2**32), range(-(2**63), 2**63), range(2**64)
# A whole number arrives intact if both sides encode it alike and the reader's range holds it.
WHOLE_NUMBERS = {
    "bool": ("varint", range(2)),
    "enum": ("varint", INT32),
    "int32": ("varint", INT32),
    "int64": ("varint", INT64),
    "uint32": ("varint", UINT32),
    "uint64": ("varint", UINT64),
    "sint32": ("zigzag", INT32),
    "sint64": ("zigzag", INT64),
    "fixed32": ("4 bytes", UINT32),
    "sfixed32": ("4 bytes", INT32),
    "fixed64": ("8 bytes", UINT64),
    "sfixed64": ("8 bytes", INT64),
}
READ_AS_BYTES = ("string", "message")


def kind_of(field: Field) -> str:
    return KINDS[field.type]


def type_of(field: Field) -> str:
    """As a .proto file writes it, but for `repeated`."""
    if is_map(field):
        return "map<{}, {}>".format(*map(type_of, field.message_type.fields))
    named = field.message_type or field.enum_type
    return f"{kind_of(field)} {named.full_name}" if named else kind_of(field)


def samples(field: Field) -> list[Any]:
    """Values of a field that is not a message, the plainest first."""
    kind = kind_of(field)
    if kind == "enum":
        return sorted(field.enum_type.values_by_number, key=lambda number: (number == 0, abs(number)))
    if kind == "bool":
        return [True, False]
    if kind in WHOLE_NUMBERS:
        return [1, 2, 3]
    # Neither "x" nor 0xff is a whole message, and 0xff is not UTF-8.
    others: dict[str, list[Any]] = {"string": ["x", "y"], "bytes": [b"\xff", b"\xfe"]}
    return others.get(kind, [1.5, 2.5])


def spoiled_values(sent: Field, read: Field, *, strict: bool) -> list[Any] | None:
    """None if every value arrives intact. Otherwise those to show it with; empty if nearly any will do."""
    ours, theirs = kind_of(sent), kind_of(read)
    if ours not in WHOLE_NUMBERS or theirs not in WHOLE_NUMBERS:
        return None if ours == theirs or (theirs == "bytes" and ours in READ_AS_BYTES) else []
    if WHOLE_NUMBERS[ours][0] != WHOLE_NUMBERS[theirs][0]:
        return []
    possible, accepted = _numbers(sent, with_undeclared=strict), _numbers(read, with_undeclared=True)
    if isinstance(possible, range):
        edges = (accepted.stop, accepted.start - 1) if isinstance(accepted, range) else range(len(accepted) + 1)
        possible = [number for number in (*edges, possible.start) if number in possible]
    spoiled = [bool(number) if ours == "bool" else number for number in possible if number not in accepted]
    return spoiled[:3] or None


def _numbers(field: Field, *, with_undeclared: bool) -> Collection[int]:
    if field.enum_type and (field.enum_type.is_closed or not with_undeclared):
        return {value.number: None for value in field.enum_type.values}
    return WHOLE_NUMBERS[kind_of(field)][1]

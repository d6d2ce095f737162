"""Really writing and reading, with the avro library."""

import warnings
from io import BytesIO
from typing import Any

import avro.schema
from avro.errors import AvroException
from avro.io import BinaryDecoder, BinaryEncoder, DatumReader, DatumWriter

from envclone.compat.avro.model import PART_KEYS, Type
from envclone.compat.avro.samples import untagged
from envclone.compat.limits import Undecided

# The library lets Python's own errors through.
READ_ERRORS = (AvroException, ValueError, TypeError, ArithmeticError, LookupError)
MEANINGS = ("decimal", "date", "time-millis", "time-micros", "timestamp-millis", "timestamp-micros")


class _BranchWriter(DatumWriter):
    """The library would write a union's value as the last branch that can hold it."""

    def write_union(self, writers_schema: avro.schema.UnionSchema, datum: Any, encoder: BinaryEncoder) -> None:
        encoder.write_long(datum.index)
        self.write_data(writers_schema.schemas[datum.index], datum.value, encoder)


def library_schema(type: Type) -> avro.schema.Schema:
    """In one piece, and without logical types, so that its data are plain numbers and bytes."""
    return _parsed(_as_json(type, set()), type)


def write(type: Type, datum: Any) -> bytes:
    schema, buffer = library_schema(type), BytesIO()
    _BranchWriter().write_data(schema, datum, BinaryEncoder(buffer))
    # The library's own validation tries only one branch of a union, so reading back stands in for it.
    if DatumReader(schema).read(BinaryDecoder(BytesIO(buffer.getvalue()))) != untagged(datum, as_json=False):
        raise Undecided("the avro library does not read the witness back as it was written")
    return buffer.getvalue()


def refuses(writer: Type, reader: Type, encoded: bytes) -> bool:
    try:
        DatumReader(library_schema(writer), library_schema(reader)).read(BinaryDecoder(BytesIO(encoded)))
    except READ_ERRORS:
        return True
    return False


def meaning(type: Type, encoded: bytes) -> str | None:
    """What the bytes stand for under a logical type, if the library has that type."""
    logical = type.logical
    if logical is None or not logical.known or logical.name not in MEANINGS:
        return None
    stated = {"type": type.kind, "name": "Value", "size": type.size, "logicalType": logical.name}
    schema = _parsed(stated | {"precision": logical.precision, "scale": logical.scale}, type)
    try:
        return str(DatumReader(schema).read(BinaryDecoder(BytesIO(encoded))))
    except READ_ERRORS:
        return "an error"


def _parsed(stated: Any, type: Type) -> avro.schema.Schema:
    try:
        with warnings.catch_warnings(action="ignore"):
            return avro.schema.make_avsc_object(stated, validate_enum_symbols=False, validate_names=False)
    except AvroException as error:
        raise Undecided(f"the avro library cannot read {type.written.place()}: {str(error)[:200]}") from None


def _as_json(type: Type, defined: set[str]) -> Any:
    if type.kind == "union":
        return [_as_json(part, defined) for part in type.parts]
    if type.parts:
        return {"type": type.kind, PART_KEYS[type.kind]: _as_json(type.parts[0], defined)}
    if not type.name or type.name in defined:
        return type.tag
    defined.add(type.name)
    stated: dict[str, Any] = {"type": type.kind, "name": type.short_name, "namespace": type.name.rpartition(".")[0]}
    if type.kind != "record":
        return stated | ({"symbols": list(type.symbols)} if type.kind == "enum" else {"size": type.size})
    stated["fields"] = [
        {"name": name, "type": _as_json(field.type, defined)}
        | ({"default": field.written.value["default"]} if field.has_default else {})
        for name, field in type.fields.items()
    ]
    return stated

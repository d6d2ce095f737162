"""Logical types, which change what the same bytes mean."""

import math
from typing import Any

from envclone.compat.avro.model import Field, Logical, Type
from envclone.compat.avro.samples import leaf_sample
from envclone.compat.limits import MOST_WITNESS_CHARACTERS, Undecided

TIMESTAMPS = [f"{local}timestamp-{unit}" for local in ("", "local-") for unit in ("millis", "micros", "nanos")]
KNOWN = {
    *((name, "long") for name in (*TIMESTAMPS, "time-micros")),
    ("date", "int"),
    ("time-millis", "int"),
    ("uuid", "string"),
    ("big-decimal", "bytes"),
}
KNOWN_FIXED = (("uuid", 16), ("duration", 12))
# For each of these, a value of the underlying type that is none of its own.
OUTSIDERS = {
    ("uuid", "string"): "a",
    ("time-millis", "int"): -1,
    ("time-micros", "long"): -1,
    ("big-decimal", "bytes"): b"",
}
MOST_PRECISION = MOST_WITNESS_CHARACTERS // 100


def logical_type(written: Any, kind: str) -> Logical | None:
    name = written.get("logicalType") if isinstance(written, dict) else None
    if not isinstance(name, str):
        return None
    size = written["size"] if kind == "fixed" else None
    if name != "decimal":
        return Logical(name, known=(name, kind) in KNOWN or (name, size) in KNOWN_FIXED)
    precision, scale = written.get("precision"), written.get("scale", 0)
    known = type(precision) is int and type(scale) is int and precision > 0 and 0 <= scale <= precision
    fits = kind == "bytes" or (size is not None and known and precision / math.log10(2) <= 8 * size - 1)
    return Logical(name, known and fits, precision, scale)


def meant_by(field: Field) -> Logical | None:
    """Its author's logical type, even if that is on the field, where Avro ignores it."""
    held = [part for part in field.type.parts if part.kind != "null"] if field.type.kind == "union" else [field.type]
    if len(held) != 1:
        return logical_type(field.written.value, "union")
    return held[0].logical or logical_type({**field.written.value, "size": held[0].size}, held[0].kind)


def misread_value(writer: Type, reader: Type) -> Any:
    """A value that the reader refuses or takes to mean something else, or None. The underlying types match.

    Raises `Undecided` when that depends on the reader's library.
    """
    written, read = writer.logical, reader.logical
    if written == read:
        return None
    if written and read and not (written.known and read.known):
        raise Undecided(f"Avro does not define {read if written.known else written} on that type")
    if written and read and written.name == read.name == "decimal" and written.scale == read.scale:
        if written.precision < read.precision:
            raise Undecided("every value fits, but by the specification two precisions do not match")
        return _too_precise(writer, read)
    if written and read:
        return _unscaled(1, writer) if writer.kind == "fixed" else leaf_sample(writer)
    if written and written.known and written.name.endswith("decimal") and reader.kind == "string":
        return b"\xff"
    if read and read.known:
        return _outsider(writer, reader, read)
    return None


def _outsider(writer: Type, reader: Type, read: Logical) -> Any:
    if read.name == "decimal":
        return _too_precise(writer, read)
    return _as_kind(OUTSIDERS.get((read.name, reader.kind)), writer)


def _too_precise(writer: Type, read: Logical) -> Any:
    if read.precision > MOST_PRECISION:
        raise Undecided(f"the precision passes the limit of {MOST_PRECISION:,} digits")
    if writer.kind == "string":
        return "a" * (read.precision + 1)
    return _unscaled(10**read.precision + 1, writer)


def _unscaled(number: int, writer: Type) -> bytes:
    size = writer.size if writer.kind == "fixed" else number.bit_length() // 8 + 1
    if size > MOST_WITNESS_CHARACTERS:
        raise Undecided(f"a witness would pass the limit of {MOST_WITNESS_CHARACTERS:,} bytes in one value")
    return number.to_bytes(size, "big", signed=True)


def _as_kind(value: Any, writer: Type) -> Any:
    if isinstance(value, str) and writer.kind == "bytes":
        return value.encode()
    return value.decode() if isinstance(value, bytes) and writer.kind == "string" else value

"""The entry to the static proof: pick the format, and hand both sides to its checker."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from envclone.compat.detect import detect_format, may_be_avro
from envclone.compat.limits import Undecided
from envclone.compat.result import Compatibility
from envclone.compat.side import Side, split_fragment
from envclone.model.errors import InputError, Problem
from envclone.model.extras import missing_extra
from envclone.model.suggest import suggest

# Each format's checker, imported on use.
CHECKERS = {
    "json-schema": "envclone.compat.json_schema.checker",
    "openapi": "envclone.compat.openapi.checker",
    "asyncapi": "envclone.compat.asyncapi.checker",
    "avro": "envclone.compat.avro.checker",
    "protobuf": "envclone.compat.protobuf.checker",
    "sql": "envclone.compat.sql.checker",
}
EXTRA_BY_LIBRARY = {"avro": "avro", "google": "protobuf", "grpc_tools": "protobuf", "sqlglot": "sql"}
# These describe messages as JSON Schema or Avro, inside a document of their own.
HOLD_PAYLOADS = ("openapi", "asyncapi")


class Checker(Protocol):
    """What the module of a format defines. Any of these may raise `Undecided`, or `InputError` for a bad schema."""

    def validate(self, side: Side) -> None: ...

    def compare(self, left: Side, right: Side, strict: bool) -> Compatibility:
        """With the meaning that `check_compat` gives to left and right."""

    def describes_calls(self, side: Side) -> bool:
        """Of openapi, asyncapi and protobuf: whether it has operations, and is not just a kind of message."""

    def compare_calls(self, client: Side, server: Side, strict: bool) -> Compatibility:
        """Of protobuf: only what the client's services exchange."""

    def compare_messages(self, sender: Side, receiver: Side, strict: bool) -> Compatibility:
        """Of asyncapi and protobuf: only what one writes and the other reads."""

    def payload(self, side: Side, *, sending: bool) -> Side:
        """Of openapi and asyncapi: the one kind of message that it describes, as a JSON Schema or an Avro schema."""


def check_compat(left: Any, right: Any, format: str | None = None, strict: bool = False) -> Compatibility:
    """Decide whether two schemas fit. Each is a `Path` or a parsed document; protobuf and SQL are text.

    For `json-schema`, `avro` and `protobuf`, left is sent and right is accepted. For `openapi` and `asyncapi`, a client
    written against left meets right. For `sql`, left is the queries and right the DDL. `format` is detected unless
    given. By default a sender is taken not to send properties that it does not declare; `strict` is pure set inclusion.
    Raises `InputError` for an unknown format and for a schema that is unreadable or invalid.
    """
    return check_sides(_side(left, "the left schema"), _side(right, "the right schema"), format, strict)


def _side(given: Any, unnamed: str) -> Side:
    if not isinstance(given, Path):
        return Side(given, unnamed)
    path, fragment = split_fragment(str(given), Path())
    return Side(path, fragment=fragment)


def check_sides(left: Side, right: Side, format: str | None, strict: bool) -> Compatibility:
    if format is not None and format not in CHECKERS:
        raise InputError(Problem("unknown-format", f"{format!r} is not a schema format; {suggest(format, CHECKERS)}"))
    named = format_of(left, format)
    if named != format_of(right, format) or (named == "openapi" and not describes_calls(left)):
        return check_messages(left, right, strict)
    return _decided(lambda: checker_for(named).compare(left, right, strict))


def check_calls(client: Side, server: Side, strict: bool) -> Compatibility:
    """Requests flow from the client to the server, and replies back."""

    def decide() -> Compatibility:
        named = _same_format(client, server)
        checker = checker_for(named)
        return (checker.compare_calls if named == "protobuf" else checker.compare)(client, server, strict)

    return _decided(decide)


def check_messages(sender: Side, receiver: Side, strict: bool) -> Compatibility:
    def decide() -> Compatibility:
        if (named := format_of(sender)) == format_of(receiver) and named in ("asyncapi", "protobuf"):
            return checker_for(named).compare_messages(sender, receiver, strict)
        sent, accepted = payload_of(sender, sending=True), payload_of(receiver, sending=False)
        if (named := _same_format(sent, accepted)) == "sql":
            raise Undecided("SQL describes queries and tables, not messages")
        return checker_for(named).compare(sent, accepted, strict)

    return _decided(decide)


def describes_calls(side: Side) -> bool:
    named = format_of(side)
    if named in ("json-schema", "avro", "sql"):
        return named == "sql"
    try:
        return checker_for(named).describes_calls(side)
    except (Undecided, RecursionError):
        return True


def payload_of(side: Side, *, sending: bool) -> Side:
    named = format_of(side)
    return checker_for(named).payload(side, sending=sending) if named in HOLD_PAYLOADS else side


def validate_schema(side: Side) -> None:
    """Raise the `InputError` that a comparison would raise on account of this side."""
    with suppress(Undecided, RecursionError):
        checker_for(format_of(side)).validate(side)


def format_of(side: Side, stated: str | None = None) -> str:
    # Nearly any document is a valid JSON Schema that accepts everything, so that claim alone is checked.
    if stated not in (None, "json-schema"):
        side.require_present()
        return str(stated)
    return side.loaded(_detected)


def checker_for(format: str) -> Checker:
    try:
        return cast(Checker, import_module(CHECKERS[format]))
    except ModuleNotFoundError as error:
        if extra := EXTRA_BY_LIBRARY.get(str(error.name).partition(".")[0]):
            raise Undecided(missing_extra(extra)) from None
        raise


def _detected(side: Side) -> str:
    side.require_present()
    if detected := detect_format(side):
        return detected
    hint = "; to name a file, pass a Path" if side.path is None and isinstance(side.data, str) else ""
    raise side.error("bad-schema", f"this is not a schema in any of these formats: {', '.join(CHECKERS)}{hint}")


def _same_format(one: Side, other: Side) -> str:
    if (named := format_of(one)) == (others := format_of(other)):
        return named
    if {named, others} == {"avro", "json-schema"} and may_be_avro(other if named == "avro" else one):
        return "avro"
    raise Undecided(f"{one.name} is {named} and {other.name} is {others}; write both sides in one format")


def _decided(decide: Callable[[], Compatibility]) -> Compatibility:
    try:
        return decide()
    except Undecided as undecided:
        return Compatibility("unknown", reasons=(str(undecided),))
    except RecursionError:
        return Compatibility("unknown", reasons=("the schemas are nested too deeply to be decided",))

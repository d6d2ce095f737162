"""The entry to the static proof: pick the format, and hand both sides to its checker."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from envclone.compat.detect import detect_format, may_be
from envclone.compat.limits import Undecided
from envclone.compat.registry import FORMATS, checker_for, format_named
from envclone.compat.result import Compatibility
from envclone.compat.side import Side, split_fragment
from envclone.model.errors import InputError, Problem
from envclone.model.suggest import suggest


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
    if format is not None and format not in FORMATS:
        raise InputError(Problem("unknown-format", f"{format!r} is not a schema format; {suggest(format, FORMATS)}"))
    named = format_of(left, format)
    if named != format_of(right, format) or (format_named(named).holds_payloads and not _has_calls(left, named)):
        return check_messages(left, right, strict)
    return _decided(lambda: checker_for(named).compare(left, right, strict))


def check_calls(client: Side, server: Side, strict: bool) -> Compatibility:
    """Requests flow from the client to the server, and replies back."""

    def decide() -> Compatibility:
        checker = checker_for(_same_format(client, server))
        return (checker.compare_calls if hasattr(checker, "compare_calls") else checker.compare)(client, server, strict)

    return _decided(decide)


def check_messages(sender: Side, receiver: Side, strict: bool) -> Compatibility:
    def decide() -> Compatibility:
        if (named := format_of(sender)) == format_of(receiver) and hasattr(checker_for(named), "compare_messages"):
            return checker_for(named).compare_messages(sender, receiver, strict)
        sent, accepted = payload_of(sender, sending=True), payload_of(receiver, sending=False)
        if format_named(named := _same_format(sent, accepted)).describes == "calls":
            raise Undecided(f"{sent.name} is {named}, which describes calls, not messages")
        return checker_for(named).compare(sent, accepted, strict)

    return _decided(decide)


def describes_calls(side: Side) -> bool:
    return _has_calls(side, format_of(side))


def _has_calls(side: Side, named: str) -> bool:
    if (describes := format_named(named).describes) != "either":
        return describes == "calls"
    try:
        return checker_for(named).describes_calls(side)
    except (Undecided, RecursionError):
        return True


def payload_of(side: Side, *, sending: bool) -> Side:
    named = format_of(side)
    return checker_for(named).payload(side, sending=sending) if format_named(named).holds_payloads else side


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


def _detected(side: Side) -> str:
    side.require_present()
    if detected := detect_format(side):
        return detected
    hint = "; to name a file, pass a Path" if side.path is None and isinstance(side.data, str) else ""
    raise side.error("bad-schema", f"this is not a schema in any of these formats: {', '.join(FORMATS)}{hint}")


def _same_format(one: Side, other: Side) -> str:
    if (named := format_of(one)) == (others := format_of(other)):
        return named
    if others == "json-schema" and may_be(named, other):
        return named
    if named == "json-schema" and may_be(others, one):
        return others
    raise Undecided(f"{one.name} is {named} and {other.name} is {others}; write both sides in one format")


def _decided(decide: Callable[[], Compatibility]) -> Compatibility:
    try:
        return decide()
    except Undecided as undecided:
        return Compatibility("unknown", reasons=(str(undecided),))
    except RecursionError:
        return Compatibility("unknown", reasons=("the schemas are nested too deeply to be decided",))

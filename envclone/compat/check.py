"""The entry to the static proof: pick the format, and hand both sides to its checker."""

from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from envclone.compat.detect import detect_format
from envclone.compat.result import Compatibility
from envclone.compat.side import Side
from envclone.model.errors import InputError, Problem
from envclone.model.suggest import suggest

# Each format's checker, imported on use. A format without one is recognised, and its verdict is `unknown`.
CHECKERS: dict[str, str | None] = {
    "json-schema": "envclone.compat.json_schema.checker",
    "openapi": None,
    "asyncapi": None,
    "avro": None,
    "protobuf": None,
    "sql": None,
}


class Checker(Protocol):
    """What the module of a format defines."""

    def compare(self, left: Side, right: Side, strict: bool) -> Compatibility: ...

    def validate(self, side: Side) -> None: ...


def check_compat(left: Any, right: Any, format: str | None = None, strict: bool = False) -> Compatibility:
    """Decide whether `right` accepts everything that `left` allows to be sent.

    Each side is a `Path` or a parsed document, and `format` is detected unless given. By default the sender is taken
    not to send properties that it does not declare; `strict` is pure set inclusion. Raises `InputError` for an
    unknown format and for a schema that is unreadable or invalid.
    """
    if format is not None and format not in CHECKERS:
        raise InputError(Problem("unknown-format", f"{format!r} is not a schema format; {suggest(format, CHECKERS)}"))
    sender, receiver = Side(left, "the sender's schema"), Side(right, "the receiver's schema")
    sent, accepted = _format_of(sender, format), _format_of(receiver, format)
    if sent != accepted:
        reason = f"{sender.name} is {sent} and {receiver.name} is {accepted}; this version does not decide that pair"
        return Compatibility("unknown", reasons=(reason,))
    checker = _checker_for(sent)
    if checker is None:
        return Compatibility("unknown", reasons=(f"this version does not decide {sent} schemas",))
    return checker.compare(sender, receiver, strict)


def validate_schema(path: Path) -> None:
    """Raise the `InputError` that `check_compat` would raise on account of this file."""
    side = Side(path)
    if checker := _checker_for(_format_of(side, None)):
        checker.validate(side)


def _format_of(side: Side, stated: str | None) -> str:
    side.require_present()
    # Nearly any document is a valid JSON Schema that accepts everything, so that claim alone is checked.
    if stated not in (None, "json-schema"):
        return str(stated)
    if detected := detect_format(side):
        return detected
    hint = "; to name a file, pass a Path" if side.path is None and isinstance(side.data, str) else ""
    raise side.error("bad-schema", f"this is not a schema in any of these formats: {', '.join(CHECKERS)}{hint}")


def _checker_for(format: str) -> Checker | None:
    module = CHECKERS[format]
    return cast(Checker, import_module(module)) if module else None

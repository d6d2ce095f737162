"""What the package of a schema format supplies."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from envclone.compat.result import Compatibility
from envclone.compat.side import Side


@dataclass(frozen=True, kw_only=True)
class Format:
    """`FORMAT` in the package's `format.py`. That is imported to detect any schema, so it loads no library."""

    suffixes: tuple[str, ...] = ()
    """Those that only its files have, in lower case."""
    first_statement: re.Pattern[str] | None = None
    """For a format that is text: what follows the opening comments."""
    is_document: Callable[[Any], bool] | None = None
    """For one that is JSON or YAML: whether this parsed document surely is in it."""
    may_be_document: Callable[[Any], bool] | None = None
    """Whether a document that is taken for JSON Schema is in it as well. The other side then tells which is meant."""
    describes: Literal["messages", "calls", "either"] = "messages"
    """With `either`, the checker's `describes_calls` tells."""
    holds_payloads: bool = False
    """It describes its messages in another format, which the checker's `payload` takes out."""
    traffic: tuple[Literal["http", "messages"], ...] = ()
    """What a trial holds against it, through the `traffic.py` of its package or of its payloads'."""
    extra: str | None = None
    libraries: tuple[str, ...] = ()
    """The top-level modules that `extra` installs."""


class Checker(Protocol):
    """The package's `checker.py`, imported on use. Only `validate` and `compare` are always needed.

    Any of these may raise `Undecided`, or `InputError` for a bad schema.
    """

    def validate(self, side: Side) -> None:
        """Read all that the schema refers to, so that its fingerprint is whole."""

    def compare(self, left: Side, right: Side, strict: bool) -> Compatibility:
        """With the meaning that `check_compat` gives to left and right."""

    def describes_calls(self, side: Side) -> bool:
        """Whether it has operations, and is not just a kind of message."""

    def compare_calls(self, client: Side, server: Side, strict: bool) -> Compatibility:
        """Only what the client's calls exchange. Without it, `compare` is used."""

    def compare_messages(self, sender: Side, receiver: Side, strict: bool) -> Compatibility:
        """Only what one writes and the other reads. Without it, `compare` is used on their payloads."""

    def payload(self, side: Side, *, sending: bool) -> Side:
        """The one kind of message that it describes, as a schema of another format."""

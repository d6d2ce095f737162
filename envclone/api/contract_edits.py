"""Adding to what a contract consumes, without touching another character of the file."""

import codecs
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from envclone.load.documents import parse_document
from envclone.model.errors import InputError
from envclone.policy.refusals import as_word

ENCODINGS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be", b"": "utf-8"}
PLAIN_PATH = re.compile(r"[\w.-]+(/[\w.-]+)+")
LINE_END = re.compile(r"\r?\n|\Z")


class UnsafeEditError(Exception):
    """The message says why the file is best left alone."""


@dataclass
class _Span:
    """A YAML value, from its first character to its last."""

    event: Any
    end: int
    parts: list["_Span"] = field(default_factory=list)

    @property
    def start(self) -> int:
        return int(self.event.start_mark.index)

    @property
    def is_flow(self) -> bool:
        return bool(getattr(self.event, "flow_style", False))

    def member(self, key: str) -> "_Span | None":
        pairs = zip(self.parts[::2], self.parts[1::2], strict=True)
        return next((value for name, value in pairs if getattr(name.event, "value", None) == key), None)


def use_line(key: str, settings: Mapping[str, str]) -> str:
    return f"{as_word(key)}: {{{_pairs(settings)}}}"


def with_use(content: bytes, key: str, settings: Mapping[str, str]) -> bytes:
    """The contract with `key` under `consumes`, and with those of the settings that it lacks."""
    mark = next(mark for mark in ENCODINGS if content.startswith(mark))
    try:
        text = content.removeprefix(mark).decode(ENCODINGS[mark])
        wanted = _meaning(text)
        use = wanted["consumes"].get(key, {})
        lacking = {name: value for name, value in settings.items() if name not in use}
        if key in wanted["consumes"] and not lacking:
            return content
        wanted["consumes"][key] = use | lacking
        edited = _edited(text, key, lacking)
        is_same = _meaning(edited) == wanted
    except (InputError, yaml.YAMLError, UnicodeError):
        is_same = False
    if not is_same:
        raise UnsafeEditError("an edit there would change more than that, as with a YAML anchor")
    return mark + edited.encode(ENCODINGS[mark])


def _meaning(text: str) -> dict[str, Any]:
    data = parse_document(text, "the contract", is_json=False).data
    if not isinstance(data, dict) or not isinstance(uses := data.get("consumes") or {}, dict | list):
        raise UnsafeEditError("it is not a contract")
    named = dict.fromkeys(map(str, uses)) if isinstance(uses, list) else uses
    return {**data, "consumes": {name: use or {} for name, use in named.items()}}


def _edited(text: str, key: str, settings: Mapping[str, str]) -> str:
    events = yaml.parse(text, Loader=yaml.SafeLoader)
    root = _span(next(each for each in events if isinstance(each, yaml.NodeEvent)), events)
    line = use_line(key, settings)
    if (uses := root.member("consumes")) is None:
        return _added(text, root, f"consumes: {{{line}}}" if root.is_flow else f"consumes:\n  {line}")
    if isinstance(uses.event, yaml.SequenceStartEvent):
        return _edited(_as_mapping(text, uses, root), key, settings)
    if not isinstance(uses.event, yaml.MappingStartEvent):
        if uses.start == uses.end and not root.is_flow:
            return _new_line(text, uses.end, f"  {line}", root.parts[0].event.start_mark.column)
        return _replaced(text, uses, f"{{{line}}}")
    if (use := uses.member(key)) is None:
        return _added(text, uses, line)
    if not isinstance(use.event, yaml.MappingStartEvent):
        return _replaced(text, use, f"{{{_pairs(settings)}}}")
    return _added(text, use, _pairs(settings, ", " if use.is_flow else "\n"))


def _span(first: Any, events: Iterator[Any]) -> _Span:
    span = _Span(first, first.end_mark.index)
    if isinstance(first, yaml.CollectionStartEvent):
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            span.parts.append(_span(event, events))
        # A block's own end is at whatever follows it, past any comments about that.
        span.end = event.end_mark.index if span.is_flow and event.end_mark else span.parts[-1].end
    return span


def _pairs(settings: Mapping[str, str], between: str = ", ") -> str:
    return between.join(f"{name}: {x if PLAIN_PATH.fullmatch(x) else as_word(x)}" for name, x in settings.items())


def _added(text: str, mapping: _Span, entry: str) -> str:
    if not mapping.is_flow:
        return _new_line(text, mapping.end, entry, mapping.parts[0].event.start_mark.column)
    at = mapping.parts[-1].end if mapping.parts else mapping.event.end_mark.index
    lead = "" if not mapping.parts else " , " if text[at - 1] == ":" else ", "
    return text[:at] + lead + entry + text[at:]


def _new_line(text: str, after: int, entry: str, column: int) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = newline.join(" " * column + line for line in entry.split("\n"))
    if text[after - 1] == "\n":  # As after a block scalar.
        return text[:after] + lines + newline + text[after:]
    at = next(LINE_END.finditer(text, after)).start()
    return text[:at] + newline + lines + text[at:]


def _replaced(text: str, null: _Span, value: str) -> str:
    if isinstance(null.event, yaml.AliasEvent):
        raise UnsafeEditError("the place is a YAML alias")
    before = text[: null.start]
    lead = "" if null.start < null.end else " " if before.rstrip().endswith(":") else ": "
    return before + lead + value + text[null.end :]


def _as_mapping(text: str, names: _Span, root: _Span) -> str:
    """`[a, b]` as `{a: {}, b: {}}`, and likewise a list with dashes. From the end, so that places stay true."""
    if names.is_flow:
        text = text[: names.end - 1] + "}" + text[names.end :]
    for name in reversed(names.parts):
        before, after = text[: name.start], text[name.end :]
        if not names.is_flow:
            front, _, indent = before.rstrip(" ").removesuffix("-").rpartition("\n")
            # A dash may stand in the column of its key, but a key may not.
            before = f"{front}\n{indent}" + "  " * (len(indent) == root.parts[0].event.start_mark.column)
        text = f"{before}{text[name.start : name.end]}: {{}}{after}"
    opened = names.event.end_mark.index
    return text[: opened - 1] + "{" + text[opened:] if names.is_flow else text

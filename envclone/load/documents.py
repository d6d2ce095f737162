"""YAML and JSON files into plain values, with the line of each."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from envclone.load.scalars import plain_scalar
from envclone.load.text import read_text
from envclone.model.errors import InputError, Location, Problem
from envclone.model.origin import KeyPath, Origin, typed

MOST_MEGABYTES = 16
MOST_DEPTH = 100
MOST_VALUES = 1_000_000
MOST_CHARACTERS = 64_000_000
MOST_MISTAKES = 200
PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
STANDARD_TAG = "tag:yaml.org,2002:"


@dataclass(frozen=True)
class Document:
    data: Any
    origin: Origin


def read_document(path: Path, shown_as: str | None = None) -> Document:
    """Read a file as JSON values."""
    name = shown_as or str(path)
    return parse_document(read_text(path, name, MOST_MEGABYTES), name, is_json=path.suffix.lower() == ".json")


def parse_document(text: str, name: str, *, is_json: bool) -> Document:
    if is_json:
        return _parse_json(text, name)
    document, problems = parse_yaml(text, name)
    if problems:
        raise InputError(*problems)
    return Document(typed(document.data), document.origin)


def parse_yaml(text: str, name: str, most_values: int = MOST_VALUES) -> tuple[Document, list[Problem]]:
    """Parse one YAML document, whose scalars keep their spelling. Also returns the problems that it could pass over."""
    builder = _Builder(yaml.parse(text, Loader=PARSER), name, most_values)
    try:
        data = builder.document()
    except yaml.MarkedYAMLError as error:
        raise InputError(syntax_problem(error, text, name)) from None
    except yaml.YAMLError as error:
        raise InputError(Problem("syntax", f"is not YAML: {str(error).splitlines()[0]}", Location(name))) from None
    return Document(data, Origin(name, builder.lines)), builder.problems


def _parse_json(text: str, name: str) -> Document:
    repeats: list[bool] = []

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(members := dict(pairs)) < len(pairs):
            repeats.append(True)
        return members

    try:
        data = json.loads(text, object_pairs_hook=mapping)
    except json.JSONDecodeError as error:
        raise InputError(Problem("syntax", f"is not JSON: {error.msg}", Location(name, error.lineno))) from None
    except (RecursionError, ValueError):
        raise InputError(Problem("too-large", "is nested too deeply, or has a huge number", Location(name))) from None
    lines = _JsonLines(text, name)
    if repeats or not is_within_limits(data, text):
        # The YAML parser says where, unless it rejects this JSON.
        lines.find()
        code, slip = ("repeated-key", "repeats a key") if repeats else ("too-large", "is too large or too deep")
        raise InputError(Problem(code, slip, Location(name)))
    return Document(data, Origin(name, lines))


def is_within_limits(data: object, text: str) -> bool:
    if len(text) <= MOST_VALUES and text.count("{") + text.count("[") < MOST_DEPTH:
        return True
    level, values = [data], 0
    for _ in range(MOST_DEPTH + 1):
        values += len(level)
        holders = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [member for members in holders for member in members]):
            return values <= MOST_VALUES
    return False


class _JsonLines(Mapping[KeyPath, int]):
    """Found by the YAML parser, and only when asked for: that takes twenty times as long as reading the JSON."""

    def __init__(self, text: str, name: str) -> None:
        self._text, self._name = text, name

    @cached_property
    def _lines(self) -> Mapping[KeyPath, int]:
        return self.find()

    def find(self) -> Mapping[KeyPath, int]:
        try:
            document, problems = parse_yaml(self._text.replace("\t", " "), self._name)
        except InputError as error:
            if error.problems[0].code != "syntax":
                raise
            return {}  # YAML rejects some JSON, which then goes without lines.
        if problems:
            raise InputError(*problems)
        return document.origin.lines

    def __getitem__(self, keys: KeyPath) -> int:
        return self._lines[keys]

    def __iter__(self) -> Iterator[KeyPath]:
        return iter(self._lines)

    def __len__(self) -> int:
        return len(self._lines)


def syntax_problem(error: yaml.MarkedYAMLError, text: str, name: str) -> Problem:
    lines = text.splitlines() or [""]
    index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    message = f"is not YAML: {error.problem}"
    if error.context and error.context_mark:
        message += f", {error.context} that starts on line {error.context_mark.line + 1}"
    if "\t" in lines[index][: len(lines[index]) - len(lines[index].lstrip())]:
        message += "; indent with spaces, not tabs"
    elif lines[index].startswith("```"):
        message += "; remove the Markdown fence"
    elif any(":\xa0" in line for line in lines[max(0, index - 1) : index + 1]):
        message += "; a colon here or on the line before is followed by a no-break space, in place of a space"
    elif "${" in lines[index]:
        message += "; inside [] or {}, a value with ${...} needs quotes"
    return Problem("syntax", message, Location(name, index + 1))


def too_many_mistakes(location: Location | None) -> Problem:
    return Problem("too-large", f"there are more mistakes than these {MOST_MISTAKES}", location)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Builder:
    """Builds values from the parser's events, which is many times faster than its own loader with lines."""

    def __init__(self, events: Iterator[Any], name: str, most_values: int) -> None:
        self.lines: dict[KeyPath, int] = {}
        self.problems: list[Problem] = []
        self._events = events
        self._name = name
        self._anchors: dict[str, tuple[object, int, int, int]] = {}
        self._most_values = most_values
        self._values = 0
        self._characters = 0
        self._deepest = 0

    def document(self) -> object:
        data = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                first: Any = next(self._events)
                if data is None:
                    self.lines[()] = _line(first)
                    data = self._value(first, ())
                elif not (isinstance(first, yaml.ScalarEvent) and not first.value):
                    raise self._refusal("syntax", "a second YAML document starts here; a file holds one", event)
        return data

    def _value(self, event: Any, path: KeyPath) -> object:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._refusal("syntax", f"*{event.anchor} names no earlier anchor; quote it if it is text", event)
            value, size, length, height = self._anchors[event.anchor]
            self._characters += length
            self._grow(size, len(path) + height, event)
            return value
        values_before, deepest_before, self._deepest = self._values, self._deepest, 0
        characters_before = self._characters
        self._grow(1, len(path), event)
        if event.tag not in (None, "!") and not event.tag.startswith(STANDARD_TAG):
            self._note("syntax", f"the tag {event.tag} has no meaning here; quote it if it is text", event)
        if isinstance(event, yaml.ScalarEvent):
            self._characters += len(event.value)
            is_text = event.style or event.tag in ("!", f"{STANDARD_TAG}str")
            value = event.value if is_text else plain_scalar(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(path)
        else:
            value = self._mapping(path)
        if event.anchor:
            size, length = self._values - values_before, self._characters - characters_before
            self._anchors[event.anchor] = (value, size, length, self._deepest - len(path))
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _sequence(self, path: KeyPath) -> list[object]:
        items: list[object] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            self.lines[*path, len(items)] = _line(event)
            items.append(self._value(event, (*path, len(items))))
        return items

    def _mapping(self, path: KeyPath) -> dict[str, object]:
        own: dict[str, object] = {}
        merged: dict[str, object] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refusal("syntax", "a key must be text; quote a value that starts with { or [", event)
            key = event.value
            self._characters += len(key)
            if key in own:
                self._note("repeated-key", f"{key!r} is repeated; it is first on line {self.lines[*path, key]}", event)
            self.lines[*path, key] = _line(event)
            value = self._value(next(self._events), (*path, key))
            if key != "<<" or event.style:
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise self._refusal("syntax", "<< merges mappings only", event)
                merged |= {other: member for other, member in source.items() if other not in merged}
        return merged | own

    def _grow(self, values: int, depth: int, event: Any) -> None:
        self._values += values
        self._deepest = max(self._deepest, depth)
        if self._values > self._most_values:
            raise self._refusal("too-large", f"holds more than {self._most_values:,} values, aliases counted", event)
        if self._characters > MOST_CHARACTERS:
            raise self._refusal("too-large", f"holds more than {MOST_CHARACTERS:,} characters, aliases counted", event)
        if depth > MOST_DEPTH:
            raise self._refusal("too-large", f"is nested more than {MOST_DEPTH} levels deep", event)

    def _note(self, code: str, message: str, event: Any) -> None:
        location = Location(self._name, _line(event))
        if len(self.problems) == MOST_MISTAKES:
            raise InputError(*self.problems, too_many_mistakes(location))
        self.problems.append(Problem(code, message, location))

    def _refusal(self, code: str, message: str, event: Any) -> InputError:
        return InputError(Problem(code, message, Location(self._name, _line(event))))

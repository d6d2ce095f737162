"""A file into a model, with a Problem for each thing that is wrong."""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from envclone.load.documents import MOST_MISTAKES, parse_yaml, too_many_mistakes
from envclone.load.text import read_text
from envclone.model.errors import InputError, Problem
from envclone.model.fields import describe
from envclone.model.origin import KeyPath, Origin
from envclone.model.section import FileSection, InvalidKeyError, UnknownKey

File = TypeVar("File", bound=FileSection)

MOST_MEGABYTES = 1
MOST_VALUES = 100_000
MOST_SALVAGED_LINES = 1_000_000
SALVAGE_ROUNDS = 4
EXPECTED = {
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "dict_type": "a mapping",
    "model_type": "a mapping",
    "tuple_type": "a list",
}


def read_model(model: type[File], path: Path, shown_as: str) -> tuple[File | None, list[Problem]]:
    """With problems, the model is whatever could be read, so that more can be found in the same run."""
    try:
        document, problems = parse_yaml(read_text(path, shown_as, MOST_MEGABYTES), shown_as, MOST_VALUES)
    except InputError as error:
        return None, list(error.problems)
    try:
        return model.model_validate(document.data).written_at(document.origin), problems
    except ValidationError as error:
        problems += problems_of(error, document.origin)
        return _salvage(model, document.data, document.origin, error), problems


def problems_of(error: ValidationError, origin: Origin | None) -> Iterator[Problem]:
    details = error.errors(include_url=False)[:MOST_MISTAKES]
    if error.error_count() > MOST_MISTAKES:
        yield too_many_mistakes(origin.at(*_path(details[-1])) if origin else None)
    misspelt = [(_path(d)[:-1], d["input"].message) for d in details if isinstance(d["input"], UnknownKey)]
    for detail in details:
        path, code = _path(detail), "invalid-value"
        named = path
        if isinstance(detail["input"], UnknownKey):
            named, code, message = path[:-1], "unknown-key", detail["input"].message
        elif detail["type"] == "missing":
            if any(where == path[:-1] and f"did you mean {path[-1]!r}" in text for where, text in misspelt):
                continue
            named, code, message = path[:-1], "missing-key", f"{path[-1]!r} is missing"
        elif detail["type"] in EXPECTED:
            message = f"expected {EXPECTED[detail['type']]}, got {describe(detail['input'])}"
        else:
            message = str(detail.get("ctx", {}).get("error", detail["msg"]))
        prefix = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in named).lstrip(".")
        yield Problem(code, f"{prefix}: {message}" if prefix else message, origin.at(*path) if origin else None)


def _path(detail: ErrorDetails) -> KeyPath:
    path = tuple(key for key in detail["loc"] if key != "[key]")
    cause = detail.get("ctx", {}).get("error")
    return (*path, cause.key) if isinstance(cause, InvalidKeyError) else path


def _salvage(model: type[File], data: Any, origin: Origin, error: ValidationError) -> File | None:
    data, lines = copy.deepcopy(data), dict(origin.lines)
    for _ in range(SALVAGE_ROUNDS):
        # Each removal goes through all the lines.
        if error.error_count() > min(MOST_MISTAKES, MOST_SALVAGED_LINES // (len(lines) + 1)):
            return None
        paths = {_written_part(data, _path(detail)) for detail in error.errors(include_url=False)}
        if () in paths:
            return None
        # Last first, so that a removal does not move the list entries that are still to go.
        for path in sorted(paths, key=lambda path: [f"{key:>12}" for key in path], reverse=True):
            if _written_part(data, path) == path:
                lines = _remove(data, path, lines)
        try:
            return model.model_validate(data).written_at(Origin(origin.file, lines))
        except ValidationError as further:
            error = further
    return None


def _written_part(data: Any, path: KeyPath) -> KeyPath:
    for depth, key in enumerate(path):
        if key not in (data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()):
            return path[:depth]
        data = data[key]
    return path


def _remove(data: Any, path: KeyPath, lines: dict[KeyPath, int]) -> dict[KeyPath, int]:
    *parents, last = path
    for key in parents:
        data = data[key]
    del data[last]
    if isinstance(last, str):
        return lines
    depth, moved = len(parents), {}
    for other, line in lines.items():
        index = other[depth] if len(other) > depth and other[:depth] == path[:depth] else None
        if not isinstance(index, int) or index < last:
            moved[other] = line
        elif index > last:
            moved[*parents, index - 1, *other[depth + 1 :]] = line
    return moved

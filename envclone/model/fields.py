"""Field types that several kinds of file share. Each turns what users write into one form."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainValidator, WithJsonSchema

from envclone.model.origin import typed
from envclone.model.suggest import suggest
from envclone.model.units import parse_duration, parse_positive_duration, parse_rate, parse_share

MOST_ENTRIES = 1_000
LONGEST_PATH, LONGEST_FILE_NAME = 1024, 255
SCALAR_SCHEMA = {"type": ["string", "number", "boolean"]}


def describe(value: object) -> str:
    """A wrong value, briefly. Lists and mappings are not quoted, since they may hold secrets."""
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    text = (
        "nothing" if value is None else repr(str(value)) if isinstance(value, str) else json.dumps(value, default=str)
    )
    return text if len(text) <= 80 else f"{text[:77]}..."


def as_text(value: object) -> str:
    if not isinstance(value, str | int | float):
        raise ValueError(f"expected text, got {describe(value)}")
    text = str(value) if isinstance(value, str) else json.dumps(value)
    if "\0" in text:
        raise ValueError("text cannot hold a NUL character")
    return text


def as_command(value: object) -> str | tuple[str, ...]:
    command = tuple(map(as_text, value)) if isinstance(value, list | tuple) else as_text(value)
    if not "".join(command[:1] if isinstance(command, tuple) else command).strip():
        raise ValueError("the command is empty; write a list of arguments, or a string for the shell")
    return command


def fits_file_system(path: str) -> bool:
    """pathlib raises on a longer one, even when it is only asked whether that exists."""
    parts = path.encode(errors="replace").split(b"/")
    return len(path) <= LONGEST_PATH and all(len(part) <= LONGEST_FILE_NAME for part in parts)


def as_path(value: object) -> str:
    if not fits_file_system(text := as_text(value)):
        limits = f"at most {LONGEST_PATH} characters, and {LONGEST_FILE_NAME} bytes in one name"
        raise ValueError(f"expected a path of {limits}, got {describe(text)}")
    return text


def as_glob(value: object) -> str:
    """Each ** multiplies the folders that are searched."""
    if (text := as_path(value)).count("**") > 2:
        raise ValueError(f"expected a path with at most two **, got {describe(text)}")
    return text


def as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def parsed_by(parse: Callable[[Any], object], schema: Mapping[str, Any]) -> Any:
    """Annotations for a field that `parse` reads, and that editors check against `schema`."""
    return PlainValidator(parse), WithJsonSchema(dict(schema))


def choose(value: object, choices: tuple[str, ...]) -> str:
    if (text := as_text(value)) not in choices:
        raise ValueError(f"{describe(text)} is not valid; {suggest(text, choices)}")
    return text


def one_of(*choices: str) -> Any:
    return parsed_by(lambda value: choose(value, choices), {"enum": list(choices)})


def matching(pattern: str, what: str) -> Any:
    def check(value: object) -> str:
        if not re.fullmatch(pattern, text := as_text(value), re.ASCII):
            raise ValueError(f"{describe(text)} is not {what}")
        return text

    return parsed_by(check, {"type": "string", "pattern": f"^(?:{pattern})$"})


def whole_number(least: int, most: int) -> Any:
    def check(value: object) -> int:
        number = int(value) if isinstance(value, str) and re.fullmatch("[0-9]{1,15}", value) else typed(value)
        if type(number) is not int or not least <= number <= most:
            raise ValueError(f"expected a whole number from {least} to {most}, got {describe(value)}")
        return number

    return parsed_by(check, {"type": "integer", "minimum": least, "maximum": most})


def few() -> BeforeValidator:
    """For a list or mapping whose entries are compared with each other, or are costly to plan."""

    def check(value: object) -> object:
        if isinstance(value, dict | list | tuple) and len(value) > MOST_ENTRIES:
            raise ValueError(f"it has {len(value):,} entries, and the limit is {MOST_ENTRIES:,}")
        return value

    return BeforeValidator(check)


def described(text: str, default: Any = None, *, key: str | None = None) -> Any:
    """An optional field, with the help that editors show. `key` is its name in files, where Python reserves that."""
    return Field(default, description=text, alias=key)


DURATION_SCHEMA = {"anyOf": [{"type": "string", "pattern": r"^([0-9.]+ ?(us|ms|s|min|m|h|d) ?)+$"}, {"const": 0}]}
COMMAND_SCHEMA = {"anyOf": [{"type": "string"}, {"type": "array", "items": SCALAR_SCHEMA, "minItems": 1}]}

Text = Annotated[str, *parsed_by(as_text, SCALAR_SCHEMA)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list, json_schema_input_type=list[Text] | Text)]
FilePath = Annotated[str, *parsed_by(as_path, SCALAR_SCHEMA)]
Glob = Annotated[str, *parsed_by(as_glob, SCALAR_SCHEMA)]
Globs = Annotated[tuple[Glob, ...], BeforeValidator(as_list, json_schema_input_type=list[Glob] | Glob)]
CommandLine = Annotated[str | tuple[str, ...], *parsed_by(as_command, COMMAND_SCHEMA)]
Duration = Annotated[float, *parsed_by(parse_duration, DURATION_SCHEMA)]
PositiveDuration = Annotated[float, *parsed_by(parse_positive_duration, DURATION_SCHEMA)]
Rate = Annotated[float, *parsed_by(parse_rate, {"type": "string", "pattern": "^[0-9.]+ ?/ ?(s|min|m|h)$"})]
Share = Annotated[float, *parsed_by(parse_share, {"type": ["string", "number"]})]
Status = Annotated[int, *whole_number(100, 599)]
Json = Annotated[Any, BeforeValidator(typed)]
VariableName = Annotated[str, *matching(r"[A-Za-z_][A-Za-z0-9_]*", "a variable name: use letters, digits and _")]
Word = Annotated[str, *matching(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,62}", "a name: use up to 63 letters, digits, - and _")]

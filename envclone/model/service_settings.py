"""How users write the settings of service faults, by the labels in `faults.settings`."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Annotated, Any

from envclone.model.fields import DURATION_SCHEMA, CommandLine, Text, as_glob, as_text, describe, parsed_by
from envclone.model.sizes import parse_size
from envclone.model.units import parse_positive_duration, parse_share

LEAST_SHARE = 0.01
LEAST_MEMORY, MOST_MEMORY = 6 << 20, 1 << 40
LONGEST_COMMAND = 60.0


def _as_core_share(value: object) -> float:
    if (share := parse_share(as_text(value))) < LEAST_SHARE:
        raise ValueError(f"{describe(value)} is below the least share, 1%; `pause` stops a service altogether")
    return share


def _as_memory_size(value: object) -> int:
    if not LEAST_MEMORY <= (size := parse_size(as_text(value))) <= MOST_MEMORY:
        raise ValueError(f"expected a size from 6MiB to 1024GiB, such as 64MiB, got {describe(value)}")
    return size


def _as_path(value: object) -> str:
    if not (text := as_glob(value)).strip():
        raise ValueError(f"expected a path, got {describe(text)}")
    if ".." in PurePosixPath(text).parts:
        raise ValueError(f"{describe(text)} could lead out of the service's data; write it without `..`")
    return text


def _as_time_limit(value: object) -> float:
    if (seconds := parse_positive_duration(value)) > LONGEST_COMMAND:
        raise ValueError(f"{describe(value)} is over the limit of 1m; start longer work in the background, with `&`")
    return seconds


SERVICE_SETTING_TYPES: Mapping[str, Any] = {
    "core share": Annotated[float, *parsed_by(_as_core_share, {"type": ["string", "number"]})],
    "memory size": Annotated[int, *parsed_by(_as_memory_size, {"type": ["string", "integer"]})],
    "path": Annotated[str, *parsed_by(_as_path, {"type": "string"})],
    "secret": Text,
    "command": CommandLine,
    "time limit": Annotated[float, *parsed_by(_as_time_limit, DURATION_SCHEMA)],
}

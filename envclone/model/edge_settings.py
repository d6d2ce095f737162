"""How users write the settings of edge faults, by the labels in `faults.settings`."""

import json
import re
import sys
from collections.abc import Mapping
from typing import Annotated, Any

from envclone.faults.error import OF_MODELS, OF_TOOLS
from envclone.faults.statuses import HTTP_BY_GRPC
from envclone.model.fields import PositiveDuration, Rate, as_text, choose, describe, one_of, parsed_by, whole_number
from envclone.model.json_places import parse_place
from envclone.model.origin import typed
from envclone.model.sizes import parse_size, parse_speed

MOST_JSON_BYTES = 1 << 20
OPS = ("set", "add", "scale", "noise", "swap", "delete", "freeze", "truncate")
SIZE_SCHEMA = {"type": ["string", "integer"]}


def _as_piece_size(value: object) -> int:
    if size := parse_size(as_text(value)):
        return size
    raise ValueError("a piece cannot be empty; write a size of 1 or more")


def _as_any_status(value: object) -> int | str:
    text = as_text(value)
    if re.fullmatch("[2-5][0-9][0-9]", text):
        return int(text)
    if text.upper() in HTTP_BY_GRPC:
        return text.upper()
    raise ValueError(f"expected a status from 200 to 599, or a gRPC one such as NOT_FOUND, got {describe(value)}")


def _as_json_text(value: object) -> str:
    try:
        text = json.dumps(typed(value), allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        raise ValueError("JSON holds only mappings, lists, text, finite numbers, true, false and null") from None
    if len(text) > MOST_JSON_BYTES:
        raise ValueError(f"this is {len(text):,} bytes as JSON, and the limit is 1 MiB")
    return text


def _as_operand(value: object) -> float | str:
    text, plain = _as_json_text(value), typed(value)
    if isinstance(plain, str) and plain.startswith(("$.", "$[")):
        return parse_place(plain)
    if isinstance(plain, bool) or not isinstance(plain, int | float):
        return text
    if abs(plain) > sys.float_info.max:
        raise ValueError(f"{describe(plain)} is too large a number")
    return plain


def _as_numbers(value: object) -> str:
    text, parts = _as_json_text(value), [typed(value)]
    for part in parts:
        if isinstance(part, dict | list) and part:
            parts += part.values() if isinstance(part, dict) else part
        elif isinstance(part, bool) or not isinstance(part, int | float):
            raise ValueError(f"expected a number, or a list or mapping of numbers, got {describe(part)}")
    return text


EDGE_SETTING_TYPES: Mapping[str, Any] = {
    "gap": PositiveDuration,
    "rate": Rate,
    "speed": Annotated[float, *parsed_by(lambda value: parse_speed(as_text(value)), {"type": "string"})],
    "bytes": Annotated[int, *parsed_by(lambda value: parse_size(as_text(value)), SIZE_SCHEMA)],
    "piece size": Annotated[int, *parsed_by(_as_piece_size, SIZE_SCHEMA)],
    "count": Annotated[int, *whole_number(0, 10**9)],
    "any status": Annotated[int | str, *parsed_by(_as_any_status, {"type": ["integer", "string"]})],
    "401 or 403": Annotated[int, *parsed_by(lambda value: int(choose(value, ("401", "403"))), {"enum": [401, 403]})],
    "json": Annotated[str, *parsed_by(_as_json_text, {"$comment": "Any value."})],
    "ending": Annotated[str, *one_of("abort", "silent", "error")],
    "cause": Annotated[str, *one_of(*OF_MODELS, *OF_TOOLS)],
    "json path": Annotated[str, *parsed_by(parse_place, {"type": "string", "pattern": r"^\$"})],
    "op": Annotated[str, *one_of(*OPS)],
    "side": Annotated[str, *one_of("request", "reply")],
    "operand": Annotated[Any, *parsed_by(_as_operand, {"$comment": "Any value."})],
    "numbers": Annotated[str, *parsed_by(_as_numbers, {"type": ["number", "array", "object"]})],
}

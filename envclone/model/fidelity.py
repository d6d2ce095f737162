"""An edge profile's file, and the `drift` section of envclone.yaml."""

import re
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field

from envclone.faults.slowness import Quantiles
from envclone.model.fields import DURATION_SCHEMA, Share, Text, Texts, as_path, as_text, describe, described, parsed_by
from envclone.model.origin import typed
from envclone.model.section import FileSection, Section
from envclone.model.units import parse_duration

QUANTILE = r"min|max|p[1-9][0-9]?(\.[0-9]{1,3})?"
LATENCY_SCHEMA = {
    "anyOf": [
        DURATION_SCHEMA,
        {"type": "object", "propertyNames": {"pattern": f"^({QUANTILE})$"}, "additionalProperties": DURATION_SCHEMA},
    ]
}


def share_of(quantile: str) -> float:
    return 0.0 if quantile == "min" else 1.0 if quantile == "max" else float(quantile[1:]) / 100


def _as_quantiles(value: object) -> Quantiles:
    given = value if isinstance(value, dict) else {"p50": value}
    for key in given:
        if not re.fullmatch(QUANTILE, key):
            raise ValueError(f"{describe(key)} is not a quantile; write min, max, or one such as p50 or p99.9")
    points = sorted((share_of(key), parse_duration(as_text(time)), key) for key, time in given.items())
    for (_, low, earlier), (_, high, later) in pairwise(points):
        if high < low:
            raise ValueError(f"{later} is {given[later]}, which is less than {earlier}, {given[earlier]}")
    return tuple((share, seconds) for share, seconds, _ in points)


def _as_edge(value: object) -> str:
    text = as_text(value)
    caller, _, callee = map(str.strip, text.partition("->"))
    if len(caller.split()) != 1 or len(callee.split()) != 1 or caller.endswith("<"):
        raise ValueError(f"{describe(text)} is not an edge; write one such as `orders -> stock`")
    return text


def _as_choice(value: object) -> str | Literal[False]:
    if typed(value) is False:
        return False
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"expected the name of a file, or false, got {describe(value)}")
    return as_path(value)


ProfileChoice = Annotated[
    str | Literal[False], *parsed_by(_as_choice, {"anyOf": [{"type": "string"}, {"const": False}]})
]


class EdgeConditions(Section):
    latency: Annotated[Quantiles, *parsed_by(_as_quantiles, LATENCY_SCHEMA)] = described(
        "The time added to each call: a duration, or quantiles as in {p50: 20ms, p99: 300ms}.", ()
    )
    errors: Share = described("The share of calls that are answered with 503.", 0.0)


class EdgeProfile(FileSection):
    edges: dict[Annotated[str, *parsed_by(_as_edge, {"type": "string"})], EdgeConditions] = Field(
        description="How slow and how flaky each edge is, by names such as `orders -> stock`."
    )


class DriftSettings(Section):
    names: dict[Text, Text] = described("Production's names, each with the project's; * is a wildcard.", {})
    ignore: Texts = described("Differences that are meant, by subject, aspect or both; * is a wildcard.", ())

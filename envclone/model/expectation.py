"""`errors < 5%`: a measure, a comparison and a limit."""

import operator
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal

from envclone.model.observe_measures import AI_MEASURES
from envclone.model.target import Target, parse_target
from envclone.model.typography import as_typed, unquoted
from envclone.model.units import parse_duration, parse_rate, parse_share

Unit = Literal["count", "share", "time", "rate", "ratio", "per_minute", "days"]

REQUEST_MEASURES: Mapping[str, Unit] = {
    "requests": "count",
    "failed": "count",
    "errors": "share",
    "p50": "time",
    "p95": "time",
    "p99": "time",
    "max": "time",
    "throughput": "rate",
}
EDGE_MEASURES: Mapping[str, Unit] = {"calls": "count", "amplification": "ratio"}
VIOLATIONS = "contract_violations"
MEASURES: Mapping[str, Unit] = {
    **REQUEST_MEASURES,
    **EDGE_MEASURES,
    "recovery": "time",
    "exit": "count",
    VIOLATIONS: "count",
    **{name: measure.unit for name, measure in AI_MEASURES.items()},
}
COMPARISONS: Mapping[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
SHAPE = re.compile(r"([A-Za-z_][\w-]*)\s*(?:\(([^()]*)\)\s*)?(<=|>=|==|!=|[<>\u2260\u2264\u2265])\s*([^\s=<>].*)")
LIKE_A_NUMBER = re.compile(r"[-+]? ?(?:[.,]?\d.*|\.?(?:nan|inf|infinity))", re.IGNORECASE)
NOT_IN_BARE_TEXT = re.compile(r"""^['"`\xab]|['"`\xbb]$|[<>]|[=!]=""")
LARGEST_EXACT = 2**53
NUMBER = re.compile(r"[-+]?([0-9]{1,30}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
SUFFIXED = re.compile(rf"({NUMBER.pattern}) ?(?P<suffix>\S+)")
SUFFIXES = {"days": ("d", "day", "days"), "ratio": ("%",), "per_minute": ("/m", "/min")}
WANTED = {
    "count": "a count; write a number, as in 0",
    "ratio": "a number; write one as in 0.1",
    "days": "a number of days, which are the steps of a fault's schedule; write 14 or `14 days`",
    "per_minute": "a frequency; write a number per minute, as in 6 or 6/m",
}


@dataclass(frozen=True)
class Expectation:
    text: str
    name: str
    """One of MEASURES, or a probe."""
    edge: Target | None
    comparison: str
    limit: float | str
    """Shares are fractions and times are seconds. Only a probe can be compared with text."""

    @property
    def measure(self) -> str:
        """Its key in a result's measures."""
        return f"{self.name}({self.edge})" if self.edge else self.name

    @property
    def is_of_canaries(self) -> bool:
        return self.name in AI_MEASURES and AI_MEASURES[self.name].is_lower_bound

    def met_by(self, value: float | str) -> bool:
        return COMPARISONS[self.comparison](value, self.limit)

    def __str__(self) -> str:
        return self.text


def parse_expectation(value: object) -> Expectation:
    """Raises ValueError with the valid forms."""
    text = str(value).strip()
    if not isinstance(value, str) or not (found := SHAPE.fullmatch(text)):
        raise ValueError(
            f"{text[:80]!r} is not an expectation; write a measure, one of < <= == != >= >, and a limit, "
            "as in `errors < 5%`"
        )
    name, argument, comparison, limit_text = found[1], found[2], as_typed(found[3]), as_typed(found[4])
    edge = None if argument is None else parse_target(argument)
    if name in EDGE_MEASURES and not (edge and edge.callee):
        raise ValueError(f"{name} needs an edge, as in {name}(orders -> stock)")
    if edge and name not in EDGE_MEASURES:
        raise ValueError(f"{name!r} takes no edge; those that do: {', '.join(EDGE_MEASURES)}")
    limit: float | str
    if name in AI_MEASURES:
        limit = _ai_limit(limit_text, MEASURES[name], comparison)
    else:
        limit = _limit(limit_text, MEASURES[name]) if name in MEASURES else _probe_limit(found[4], comparison)
    if isinstance(limit, str) and comparison not in ("==", "!="):
        close = get_close_matches(name[:100], MEASURES, n=1, cutoff=0.75)
        hint = f"; {name!r} is not a measure, did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"{limit[:80]!r} is not a number, so it can only follow == or !={hint}")
    return Expectation(text, name, edge, comparison, limit)


def _limit(text: str, unit: Unit) -> float:
    if unit == "share":
        if NUMBER.fullmatch(text) and float(text) == 1:
            raise ValueError("1 is not clear as a share; write 1% or 100%, or count requests with `failed`")
        return parse_share(text)
    if unit == "time":
        return parse_duration(text)
    if NUMBER.fullmatch(text):
        return float(text)
    if unit == "rate":
        return parse_rate(text)
    hint = "; for a share of requests, use `errors`" if "%" in text else ""
    raise ValueError(f"{text[:80]!r} is not a number{hint}")


def _ai_limit(text: str, unit: Unit, comparison: str) -> float:
    is_number = bool(NUMBER.fullmatch(text))
    if unit == "share" and is_number and float(text) == 1:
        if comparison in ("==", ">="):
            return 1.0
        raise ValueError("1 is not clear as a share; write 1% or 100%")
    if unit in ("share", "time"):
        return _limit(text, unit)
    if is_number:
        return float(text)
    if unit == "per_minute":
        with suppress(ValueError):
            return round(parse_rate(text) * 60, 9)
    if (found := SUFFIXED.fullmatch(text)) and found["suffix"] in SUFFIXES.get(unit, ()):
        return round(float(found[1]) / (100 if unit == "ratio" else 1), 12)
    raise ValueError(f"{text[:80]!r} is not {WANTED[unit]}")


def _probe_limit(written: str, comparison: str) -> float | str:
    """A slip must not pass for text, since whatever the probe prints would then meet `!=`."""
    if (quoted := unquoted(written)) is not None:
        return quoted
    limit, advice = parse_probe_value(text := as_typed(written)), "to compare it as text, put it in quotes"
    if comparison not in ("==", "!="):
        return limit
    if not isinstance(limit, str):
        if abs(limit) >= LARGEST_EXACT:
            raise ValueError(f"{text[:80]!r} is too large a number to compare exactly; {advice}")
        return limit
    if LIKE_A_NUMBER.fullmatch(text):
        raise ValueError(f"{text[:80]!r} is not a number such as 1200.5, 5% or 2s; {advice}")
    if NOT_IN_BARE_TEXT.search(text):
        raise ValueError(f"{text[:80]!r} is not one limit; write each expectation on its own, or {advice}")
    return written.replace("\xa0", " ")


def parse_probe_value(text: str) -> float | str:
    """A number, a share or a duration as a number; anything else as text."""
    if NUMBER.fullmatch(text):
        return float(text)
    for parse in (parse_share, parse_duration):
        with suppress(ValueError):
            return parse(text)
    return text

"""Schedules, and numbers of items, as users write them."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, partial
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, PlainValidator, TypeAdapter, model_validator

from envclone.faults.schedule import Chirp, Ramp, Schedule, Square, Steps, between
from envclone.model.fields import DURATION_SCHEMA, as_list, describe, described, parsed_by
from envclone.model.section import InvalidKeyError, Section
from envclone.model.typography import as_typed
from envclone.model.units import parse_duration, parse_positive_duration

MOST_STEPS = 10_000
EXAMPLES = {
    "steps": "{steps: [1s, 2s, 4s], every: 10 items}",
    "ramp": "{ramp: [0, 2s], over: 30s}",
    "square": "{square: [0.4, 0.6], period: 2s}",
    "chirp": "{chirp: [0.4, 0.6], period: [60s, 1s], over: 2m}",
}
NEEDS = {"steps": ("every",), "ramp": ("over",), "square": ("period",), "chirp": ("period", "over")}
SPAN_SCHEMA = {"anyOf": [*DURATION_SCHEMA["anyOf"], {"type": "string", "pattern": "^[0-9]+ ?items?$"}]}


@dataclass(frozen=True)
class Items:
    """So many passes of the workload."""

    count: int


def _as_span(value: object, *, least: int) -> float | Items:
    if isinstance(value, dict | list):
        raise ValueError(f"expected a time such as 2s, or a number of items such as `10 items`, got {describe(value)}")
    if "item" not in (text := as_typed(value)):
        try:
            return parse_positive_duration(value) if least else parse_duration(value)
        except ValueError as error:
            raise ValueError(f"{error}; or count items, as in `10 items`") from None
    found = re.fullmatch("([0-9]{1,9}) ?items?", text)
    if not found or int(found[1]) < least:
        raise ValueError(f"{describe(text)} is not a number of items; write a whole one from {least}, as in `10 items`")
    return Items(int(found[1])) if int(found[1]) else 0.0


Span = Annotated[float | Items, *parsed_by(partial(_as_span, least=0), SPAN_SCHEMA)]
PositiveSpan = Annotated[float | Items, *parsed_by(partial(_as_span, least=1), SPAN_SCHEMA)]
Periods = Annotated[
    tuple[PositiveSpan, ...], BeforeValidator(as_list, json_schema_input_type=list[PositiveSpan] | PositiveSpan)
]


class ScheduleSpec(Section):
    """A setting that changes while its fault lasts."""

    steps: tuple[Any, ...] | None = described("Each of these values in turn.")
    ramp: tuple[Any, ...] | None = described("A straight line from the first value to the second.")
    square: tuple[Any, ...] | None = described("Two values in turn, each for half of the period.")
    chirp: tuple[Any, ...] | None = described("Two values in turn, with a period that changes.")
    every: PositiveSpan | None = described("How long each step lasts.")
    over: PositiveSpan | None = described("How long a ramp or a chirp takes.")
    period: Periods | None = described("Of a square wave. Of a chirp, the first and the last.")

    @property
    def shape(self) -> str:
        return next(shape for shape in NEEDS if shape in self.model_fields_set)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(shapes := [shape for shape in NEEDS if shape in self.model_fields_set]) != 1:
            raise ValueError(f"a schedule has exactly one of {', '.join(NEEDS)}, as in {EXAMPLES['ramp']}")
        shape, example = shapes[0], f"as in {EXAMPLES[shapes[0]]}"
        if extra := self.model_fields_set - {shape, *NEEDS[shape], *["every"] * (shape == "ramp")}:
            raise InvalidKeyError(min(extra), f"it does not go with {shape!r}; write it {example}")
        if missing := [key for key in NEEDS[shape] if key not in self.model_fields_set]:
            raise ValueError(f"{missing[0]!r} is missing, {example}")
        count = len(getattr(self, shape))
        if not 1 <= count <= MOST_STEPS if shape == "steps" else count != 2:
            wanted = f"1 to {MOST_STEPS:,}" if shape == "steps" else "two"
            raise InvalidKeyError(shape, f"expected {wanted} values, {example}, got {count:,}")
        if self.period is not None and len(self.period) != (2 if shape == "chirp" else 1):
            raise InvalidKeyError("period", f"expected {'two periods' if shape == 'chirp' else 'one'}, {example}")
        self._check_spans()
        return self

    def _check_spans(self) -> None:
        if len({type(span) for span in self._spans}) > 1:
            raise ValueError("a schedule has one clock; write all its spans as times, or all as items")
        if Items(1) in (self.period or ()):
            raise InvalidKeyError("period", "a period needs 2 items or more, one for each value")
        if self.ramp and self.over and (every := self.every or (Items(1) if self._by_items else None)):
            steps = _length(self.over) / _length(every)
            if round(steps) < 2 or abs(steps - round(steps)) > 1e-6:
                problem = "`over` must be a whole number of `every`, 2 or more" if self.every else "it needs 2 or more"
                raise InvalidKeyError("over", f"{problem}, and it is {steps:.6g}")

    @property
    def _spans(self) -> list[float | Items]:
        return [span for span in (self.every, self.over, *(self.period or ())) if span]

    @property
    def _by_items(self) -> bool:
        return isinstance(self._spans[0], Items)

    def schedule(self, values: tuple[Any, ...], *, is_whole: bool) -> Schedule:
        every, over, periods = _length(self.every), _length(self.over), [_length(each) for each in self.period or ()]
        if self.steps:
            return Steps(values, every, self._by_items)
        if self.ramp:
            return Ramp(values, over, every or None, self._by_items, is_whole)
        if self.square:
            return Square(values, periods[0], self._by_items)
        return Chirp(values, (periods[0], periods[1]), over, self._by_items)


def _length(span: float | Items | None) -> float:
    return span.count if isinstance(span, Items) else span or 0.0


def looks_scheduled(value: object) -> bool:
    return isinstance(value, dict) and any(isinstance(value.get(shape), list | tuple) for shape in NEEDS)


def _looks_misspelt(value: object) -> bool:
    """Whether it is a schedule but for its shape's name or values. `op: set` would send it as JSON."""
    if not isinstance(value, dict):
        return False
    others = [str(key) for key in value if key not in ("every", "over", "period")]
    return len(others) == 1 < len(value) and bool(get_close_matches(others[0].lower(), NEEDS, cutoff=0.75))


def schedulable(plain: Any, *, is_whole: bool = False, can_ramp: bool = True, takes_mappings: bool = False) -> Any:
    """The annotation of a setting that is `plain`, or a schedule of such values."""

    @cache
    def adapter() -> TypeAdapter[Any]:
        return TypeAdapter(plain)

    def parse(value: object) -> Any:
        parse_plain = adapter().validate_python
        if not (looks_scheduled(value) or _looks_misspelt(value) if takes_mappings else isinstance(value, dict)):
            return parse_plain(value)
        spec = ScheduleSpec.model_validate(value)
        values = tuple(map(parse_plain, getattr(spec, spec.shape)))
        if spec.ramp and not can_ramp:
            raise InvalidKeyError("ramp", "nothing lies between two statuses; list them as `steps`")
        if spec.ramp:
            try:
                between(values[0], values[1], 0.5)
            except ValueError:
                problem = "its ends must be numbers, or lists or mappings that differ only in their numbers"
                is_share = any(str(end).endswith("%") for end in spec.ramp)
                advice = "write 3% as 0.03" if is_share else "list other values as `steps`"
                raise InvalidKeyError("ramp", f"{problem}; {advice}") from None
        return spec.schedule(values, is_whole=is_whole)

    return PlainValidator(parse, json_schema_input_type=plain | ScheduleSpec)

"""`observe`: where the measures of AI systems read answers, confidences, alarms and the rest."""

import math
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from envclone.model.fields import (
    Json,
    PositiveDuration,
    as_list,
    as_text,
    describe,
    described,
    parsed_by,
    whole_number,
)
from envclone.model.observe_sources import EdgeSource, PollSource, Source, parse_source
from envclone.model.origin import KeyPath, typed
from envclone.model.section import Section
from envclone.model.workload import MOST_REQUESTS, JsonPath

TEXT = {"type": "string"}
PER_ITEM = ("reply", "reference", "edge")
ANY_TRUTH = "*"
LIKE_MATCHES = {"matches", "match", "matching", "regex", "regexp", "pattern", "contains"}


def _source(*forms: str) -> Any:
    return parsed_by(lambda value: parse_source(value, forms), TEXT)


def _as_number(value: object) -> float:
    number = typed(value)
    if isinstance(number, bool) or not isinstance(number, int | float) or not abs(number) < 1e300:
        raise ValueError(f"expected a number, got {describe(value)}")
    return float(number)


def _as_tolerance(value: object) -> float:
    if math.copysign(1, number := _as_number(value)) < 0:
        raise ValueError(f"a tolerance cannot be negative, as {describe(value)} is")
    return number


def _as_wanted(value: object) -> object:
    if isinstance(value, dict) and value.keys() == {"matches"}:
        try:
            return re.compile(as_text(value["matches"]))
        except (re.error, RecursionError, OverflowError) as error:
            raise ValueError(f"{describe(value['matches'])} is not a regular expression: {error}") from None
    # As a value to equal it would never be met, and a signal that never says yes can make a trial hold.
    if isinstance(value, dict) and len(value) == 1:
        ((key, text),) = value.items()
        if str(key).lower() in LIKE_MATCHES and isinstance(typed(text), str):
            raise ValueError(f"unknown key {describe(key)}; write a pattern as {{matches: REGEX}}")
    return typed(value)


def _as_costs(value: object) -> dict[str, float]:
    if isinstance(value, dict):
        return {as_text(truth): _as_number(cost) for truth, cost in value.items()}
    return {ANY_TRUTH: _as_number(value)}


def _as_tool(value: object) -> Source | str:
    if isinstance(value, str) and re.fullmatch(r"[\w./-]+", value):
        return str(value)
    try:
        return parse_source(value, ("reference",))
    except ValueError:
        raise ValueError(f"{describe(value)} is not a tool; write its name, a service's, or ${{item.FIELD}}") from None


def _as_window(value: object) -> int:
    found = re.fullmatch("([0-9]{1,8})(?: ?items?)?", as_text(value))
    if not found or not 1 <= int(found[1]) <= MOST_REQUESTS:
        raise ValueError(
            f"{describe(value)} is not a window; write from 1 to {MOST_REQUESTS:,} items, as in `50 items`"
        )
    return int(found[1])


def _two_or_more(sides: tuple[object, ...]) -> tuple[object, ...]:
    if len(sides) < 2 or any(side in sides[:place] for place, side in enumerate(sides)):
        raise ValueError("it needs a list of two or more different entries, one for each replica")
    return sides


ItemSource = Annotated[Source, *_source(*PER_ITEM)]
AnySource = Annotated[Source, *_source(*PER_ITEM, "poll")]
# Each is a JSON value to equal, or a compiled pattern.
Wanted = Annotated[Any, BeforeValidator(_as_wanted)]
Choices = Annotated[tuple[Wanted, ...], BeforeValidator(as_list, json_schema_input_type=Json)]
Costs = Annotated[
    dict[str, float], *parsed_by(_as_costs, {"type": ["number", "object"], "additionalProperties": {"type": "number"}})
]


class Reading(Section):
    """A source alone, or a mapping with the source under `from`."""

    source: AnySource = Field(alias="from", description="Where it is read.")

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"from": data}


def _or_source(section: type[Reading]) -> Any:
    """Tells editors of the short form."""
    return BeforeValidator(lambda data: data, json_schema_input_type=section | str)


class Answer(Reading):
    source: ItemSource = Field(alias="from", description="Where it is read.")
    tolerance: Annotated[float, *parsed_by(_as_tolerance, {"type": "number", "minimum": 0})] = described(
        "Numbers that differ by no more than this are the same answer.", 0.0
    )
    abstain: Choices = described("The answers that decline to answer: values, or {matches: REGEX}.", ())


class Decision(Reading):
    source: ItemSource = Field(alias="from", description="Where it is read.")
    no_action: Choices = described("The decisions and truths that mean that nothing is to be done.", ())
    cost: dict[Annotated[str, BeforeValidator(as_text)], Costs] = described(
        "For each decision its cost, or its cost for each truth. Default: 1 if it is wrong, else 0.", {}
    )


class Signal(Reading):
    when: Choices = described("The values that mean yes. Default: all but false, 0, null and empty ones.", (), key="is")


class Review(Signal):
    source: ItemSource = Field(alias="from", description="Where it is read.")
    window: Annotated[int, *parsed_by(_as_window, {"type": ["string", "integer"]})] | None = described(
        "How many items make a window of trust. Default: a quarter of them."
    )


class Policy(Section):
    """An operator who reacts to a number of mode switches."""

    switches: Annotated[int, *whole_number(1, MOST_REQUESTS)] = Field(description="How many switches it takes.")
    within: PositiveDuration = Field(description="The time in which they must fall.")


class OverridePolicy(Section):
    switches: Annotated[int, *whole_number(1, MOST_REQUESTS)] = Field(description="How many switches it takes.")
    within: PositiveDuration | None = described("The time in which they must fall. Default: in a row, up to now.")


def _policy_or_signal(policy: type[Section]) -> Any:
    def parse(data: Any) -> Section:
        return (policy if isinstance(data, dict) and "from" not in data else Signal).model_validate(data)

    return PlainValidator(parse, json_schema_input_type=policy | Signal | str)


class Mode(Reading):
    override: Annotated[OverridePolicy | Signal, _policy_or_signal(OverridePolicy)] | None = described(
        "When the operator overrides a decision: a policy such as {switches: 1}, or the source of a signal."
    )
    distrust: Annotated[Policy | Signal, _policy_or_signal(Policy)] | None = described(
        "When the operator stops trusting: a policy such as {switches: 3, within: 30s}, or the source of a signal."
    )


class Write(Reading):
    source: Annotated[EdgeSource, *_source("edge")] = Field(alias="from", description="The value that is written.")
    key: JsonPath | None = described("The key, in the same message. Default: the last part of the URL's path.")


class Feedback(Reading):
    source: Annotated[Source, *_source("edge", "poll")] = Field(alias="from", description="The records.")
    where: dict[JsonPath, Wanted] = described("What marks a record as correct: paths in it, with their values.", {})


class Observe(Section):
    answer: Annotated[Answer, _or_source(Answer)] | None = described("What the system answered for an item.")
    truth: ItemSource | None = described("The right answer, usually ${item.FIELD}.")
    confidence: Annotated[tuple[ItemSource, ...], BeforeValidator(as_list, json_schema_input_type=list[str] | str)] = (
        described("The confidence at each handoff, and last the final one. Each is from 0 to 1.", ())
    )
    alarm: Annotated[
        tuple[Signal, ...], BeforeValidator(as_list, json_schema_input_type=list[Signal | str] | Signal | str)
    ] = described("How the system says that something is wrong. Of several, any one counts.", ())
    decision: Annotated[Decision, _or_source(Decision)] | None = described("What is done about the answer.")
    mode: Annotated[Mode, _or_source(Mode)] | None = described("Which of a model and its fallback is in charge.")
    state: Annotated[
        tuple[Annotated[PollSource, *_source("poll")], ...],
        BeforeValidator(as_list, json_schema_input_type=list[str]),
        AfterValidator(_two_or_more),
    ] = described("Each replica's state.", ())
    writes: Annotated[
        tuple[Write, ...],
        BeforeValidator(as_list, json_schema_input_type=list[Write | str]),
        AfterValidator(_two_or_more),
    ] = described("The writes to each replica.", ())
    tool: Annotated[Source | str, *parsed_by(_as_tool, TEXT)] | None = described(
        "The MCP tool or the service that an item needs: its name, or ${item.FIELD}."
    )
    review: Annotated[Review, _or_source(Review)] | None = described("Whether the reviewer approved the answer.")
    feedback: Annotated[Feedback, _or_source(Feedback)] | None = described("The records that are stored as correct.")

    def declares(self, key: str) -> bool:
        """`key` is as in `AiMeasure.reads`."""
        if key == "handoffs":
            return len(self.confidence) > 1
        name, _, setting = key.partition(".")
        value = getattr(self, name)
        return bool(value and (not setting or getattr(value, setting)))

    def sources(self) -> Iterator[tuple[KeyPath, Source]]:
        """Each with its keys below `observe`."""
        for key in self.key_names():
            yield from _sources_in((key,), getattr(self, key))


def _sources_in(keys: KeyPath, value: object) -> Iterator[tuple[KeyPath, Source]]:
    if isinstance(value, Source):
        yield keys, value
    elif isinstance(value, tuple):
        for index, each in enumerate(value):
            yield from _sources_in((*keys, index), each)
    elif isinstance(value, Reading):
        yield (*keys, "from"), value.source
        if isinstance(value, Mode):
            yield from _sources_in((*keys, "override"), value.override)
            yield from _sources_in((*keys, "distrust"), value.distrust)

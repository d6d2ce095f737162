"""What an experiment sends: HTTP steps, or a command."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from envclone.model.fields import (
    DURATION_SCHEMA,
    CommandLine,
    FilePath,
    Json,
    PositiveDuration,
    Rate,
    Status,
    Text,
    Word,
    as_list,
    as_text,
    describe,
    described,
    matching,
    parsed_by,
    whole_number,
)
from envclone.model.json_places import as_json_path
from envclone.model.origin import typed
from envclone.model.references import references_in
from envclone.model.section import InvalidKeyError, Section
from envclone.model.units import LONGEST, parse_duration

MOST_REQUESTS = 10_000_000
HIGHEST_RATE = 1_000_000
DEFAULT_COUNT = 200
REQUEST_TIMEOUT = 10.0
COMMAND_TIMEOUT = 600.0
TOKEN = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"


def _as_body_check(value: object) -> object:
    if isinstance(value, dict) and value.keys() == {"matches"}:
        if any(references_in(value)):
            raise ValueError("a pattern cannot hold a reference; give the value itself in place of `matches`")
        try:
            return re.compile(as_text(value["matches"]))
        except (re.error, RecursionError, OverflowError) as error:
            raise ValueError(f"{describe(value['matches'])} is not a regular expression: {error}") from None
    return typed(value)


def _as_warmup(value: object) -> int | float:
    return value if type(value) is int and 0 <= value <= MOST_REQUESTS else parse_duration(value)


def _one_line(text: str) -> str:
    if "\n" in text or "\r" in text:
        raise ValueError("a header's value must be one line")
    return text


JsonPath = Annotated[str, *parsed_by(as_json_path, {"type": "string", "pattern": r"^\$"})]


class Request(Section):
    method: Annotated[str, *matching("[A-Za-z]+", "an HTTP method"), AfterValidator(str.upper)] = "GET"
    path: Annotated[str, *matching(r"(/|\$\{).*", "a path: start it with /")] = "/"
    headers: dict[Annotated[str, *matching(TOKEN, "a header name")], Annotated[Text, AfterValidator(_one_line)]] = (
        described("Request headers.", {})
    )
    json_body: Json = described("A body to send as JSON.", key="json")
    form: dict[str, Text] | None = described("A body to send as a form.")
    body: Text | None = described("A body to send as it is.")

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        bodies = {"json": self.json_body, "form": self.form, "body": self.body}
        if len(given := [key for key, body in bodies.items() if body is not None]) > 1:
            raise InvalidKeyError(given[1], f"it cannot go with {given[0]!r}: a request has one body")
        return self


class Ok(Section):
    status: Annotated[tuple[Status, ...], BeforeValidator(as_list, json_schema_input_type=list[Status] | Status)] = (
        described("The statuses that count as success. Default: any under 400.", ())
    )
    # Each value is a JSON value to equal, or a compiled pattern.
    json_checks: dict[JsonPath, Annotated[Any, BeforeValidator(_as_body_check)]] = described(
        "JSON paths, each with the value that it must have, or {matches: REGEX}.", {}, key="json"
    )


class Step(Section):
    request: Request
    target: Text | None = described("The product to send it to. Default: the workload's.")
    ok: Ok = Field(default_factory=Ok, description="What counts as success.")
    save: dict[Word, JsonPath] = described("Values of the reply to keep, for ${saved.NAME}.", {})


class CommandStep(Section):
    command: CommandLine
    service: Text | None = described("The service whose folder and environment it gets.", key="in")
    timeout: PositiveDuration = described("When it is given up. Default: 10m.", COMMAND_TIMEOUT)


class Workload(Section):
    target: Text | None = described("The product that gets the requests, as SERVICE.PRODUCT.")
    rate: Rate = described("How many passes start, whatever the replies do. Default: 50/s.", 50.0)
    count: Annotated[int, *whole_number(1, MOST_REQUESTS)] | None = described(
        "How many passes are counted. Default: one per item, or 200."
    )
    duration: PositiveDuration | None = described("How long passes are started, in place of count.")
    # A count if it is an int, and seconds if it is a float.
    warmup: Annotated[int | float, *parsed_by(_as_warmup, {"anyOf": [DURATION_SCHEMA, {"type": "integer"}]})] = (
        described("A time, or a number of passes, sent first and not counted.", 0)
    )
    timeout: PositiveDuration | None = described("When a request is given up. Default: 10s; for a command, 10m.")
    items: FilePath | None = described("A .jsonl or .csv file with one item per pass, for ${item.FIELD}.")
    steps: tuple[Step, ...] = described("The requests of one pass.", ())
    request: Request | None = described("The request of a lone step.")
    ok: Ok | None = described("What counts as success in a lone step.")
    save: dict[Word, JsonPath] = described("What a lone step keeps.", {})
    command: CommandLine | None = described("A command that makes the load, in place of requests.")
    service: Text | None = described("The service whose folder and environment the command gets.", key="in")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        given = self.model_fields_set
        if self.command:
            if strays := sorted(given - {"command", "service", "target", "timeout"}):
                raise InvalidKeyError(strays[0], "it is for HTTP workloads, and this one is a command")
            return self
        if self.service:
            raise InvalidKeyError("in", "it is for command workloads")
        if self.steps and (strays := sorted(given & {"request", "ok", "save"})):
            raise InvalidKeyError(strays[0], "it cannot stand beside 'steps'; move it into a step")
        if self.count and self.duration:
            raise InvalidKeyError("duration", "give count or duration, not both")
        self._check_size()
        if not self.target and not all(step.target for step in self.all_steps):
            raise ValueError("it needs a target, as in `target: gateway.api`, or a command")
        return self

    def _check_size(self) -> None:
        if self.rate > HIGHEST_RATE:
            raise InvalidKeyError("rate", f"it is above the limit of {HIGHEST_RATE:,}/s")
        if self.duration and not 1 <= round(self.duration * self.rate) <= MOST_REQUESTS:
            raise InvalidKeyError("duration", f"at this rate it must make from 1 to {MOST_REQUESTS:,} requests")
        if isinstance(self.warmup, float) and self.warmup * self.rate > MOST_REQUESTS:
            raise InvalidKeyError("warmup", f"at this rate it makes more than {MOST_REQUESTS:,} requests")
        if not self.duration and self.planned_count(1 if self.items else None) / self.rate > LONGEST:
            raise InvalidKeyError("rate", "at this rate the workload is longer than the limit of 365d")

    @property
    def all_steps(self) -> tuple[Step, ...]:
        """The steps of one pass, however they were written. A target alone means GET /."""
        if self.command or self.steps:
            return self.steps
        return (Step.model_construct(request=self.request or Request(), ok=self.ok or Ok(), save=self.save),)

    @property
    def time_limit(self) -> float:
        return self.timeout or (COMMAND_TIMEOUT if self.command else REQUEST_TIMEOUT)

    def planned_count(self, item_count: int | None) -> int:
        if self.duration:
            return round(self.duration * self.rate)
        return self.count or item_count or DEFAULT_COUNT

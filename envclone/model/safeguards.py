"""The parts of `policy:` that stand between a person and a fault."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from envclone.model.blackout import Blackout, parse_blackout
from envclone.model.colours import COLOURS
from envclone.model.fields import (
    CommandLine,
    PositiveDuration,
    Text,
    as_list,
    as_text,
    describe,
    described,
    one_of,
    parsed_by,
    whole_number,
)
from envclone.model.references import Command, references_in
from envclone.model.section import InvalidKeyError, Section

ANSWERS = {**dict.fromkeys(("yes", "y", "true"), "yes"), **dict.fromkeys(("no", "n", "false"), "no")}
LONGEST_WAIT = 3600.0


def parse_answer(value: object) -> str:
    if answer := ANSWERS.get(as_text(value).strip().lower()):
        return answer
    raise ValueError(f"{describe(value)} is not an answer; choose from: yes, no")


def _only_variables(text: Command) -> Command:
    if other := next((name for name in references_in(text) if not name.startswith("env.")), None):
        raise ValueError(f"${{{other}}} is not known before there is a clone; only ${{env.NAME}} can stand here")
    return text


def _as_url(value: object) -> str:
    """A webhook's address is a secret, so the message does not quote it."""
    if not (text := as_text(value)).lower().startswith(("http://", "https://", "${env.")):
        raise ValueError("it must start with http:// or https://, or be ${env.NAME}")
    return text


def _within_an_hour(seconds: float) -> float:
    if seconds > LONGEST_WAIT:
        raise ValueError("it is longer than the limit of 1h")
    return seconds


def _not_blank(question: str) -> str:
    if not question.strip():
        raise ValueError("the question is empty")
    return " ".join(question.split())


HostCommand = Annotated[CommandLine, AfterValidator(_only_variables)]
Wait = Annotated[PositiveDuration, AfterValidator(_within_an_hour)]
Count = Annotated[int, *whole_number(0, 10**6)]
Colour = Annotated[str, *one_of(*COLOURS)]


class Limits(Section):
    duration: PositiveDuration | None = described("The longest that one fault may last.")
    services: Count | None = described("How many services one trial, or the faults on one clone, may break.")
    clones: Count | None = described("How many clones of this project one user may have at once.")


class Check(Section):
    command: HostCommand = Field(description="It runs in the project's folder, and must exit 0.")
    timeout: Wait = described("When it is given up, which refuses the trial. Default: 60s.", 60.0)


class Question(Section):
    ask: Annotated[Text, AfterValidator(_not_blank)] = Field(description="A question to answer with yes or no.")
    want: Annotated[str, *parsed_by(parse_answer, {"enum": ["yes", "no", True, False]})] = described(
        "The answer that lets the trial start. Default: yes.", "yes"
    )


class Notify(Section):
    command: HostCommand | None = described("It gets the notice as JSON on its standard input, and must exit 0.")
    url: Annotated[str, *parsed_by(_as_url, {"type": "string"}), AfterValidator(_only_variables)] | None = described(
        "It gets the notice as a POST, and must answer with a status from 200 to 299."
    )
    timeout: Wait = described("When it is given up, which refuses the trial. Default: 30s.", 30.0)

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if self.command and self.url:
            raise InvalidKeyError("url", "give command or url, not both")
        if not self.command and not self.url:
            raise ValueError("it needs a `command` or a `url`")
        return self


def _as_preflight(data: Any) -> Check | Question:
    if not isinstance(data, dict) or not data.keys() & {"command", "ask"}:
        raise ValueError("write {command: COMMAND}, or {ask: QUESTION, want: no}")
    return (Question if "ask" in data else Check).model_validate(data)


Preflight = Annotated[Check | Question, PlainValidator(_as_preflight, json_schema_input_type=Check | Question)]
Preflights = Annotated[
    tuple[Preflight, ...], BeforeValidator(as_list, json_schema_input_type=list[Preflight] | Preflight)
]
Colours = Annotated[tuple[Colour, ...], BeforeValidator(as_list, json_schema_input_type=list[Colour] | Colour)]
Blackouts = Annotated[
    tuple[Annotated[Blackout, *parsed_by(parse_blackout, {"type": "string"})], ...],
    BeforeValidator(as_list, json_schema_input_type=list[str] | str),
]

"""YAML events from libyaml, for the dialect that Compose reads.

Compose accepts `{A:, B: 1}`, `[::1]` and `&x.y`. Where libyaml stops at one of those, the text is respelled on that
very spot, within the line, and parsed again. So a file that libyaml accepts is never touched.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from envclone.load.documents import MOST_DEPTH, MOST_VALUES, PARSER, syntax_problem
from envclone.model.errors import InputError, Location, Problem

MOST_REPARSED_CHARACTERS = 20_000_000
# Put before a scalar's first character, so that libyaml does not take that for an indicator.
SHIELD = "\U0010fffd"
REST_OF_ANCHOR = re.compile(r"(?:(?![:,\[\]{}])[!-~])+")


def yaml_events(text: str, name: str) -> list[Any]:
    respelled, may_shield = text, SHIELD not in text
    attempts = MOST_REPARSED_CHARACTERS // (len(text) + 1)
    reparsed = 0
    while True:
        events: list[Any] = []
        try:
            events.extend(_bounded(yaml.parse(respelled, Loader=PARSER), name))
            break
        except yaml.MarkedYAMLError as error:
            attempts, reparsed = attempts - 1, reparsed + len(events)
            if attempts < 0 or reparsed > MOST_VALUES or not (better := _respell(respelled, error, may_shield)):
                raise InputError(syntax_problem(error, text, name)) from None
            respelled = better
        except yaml.YAMLError as error:
            raise InputError(Problem("syntax", f"is not YAML: {str(error).splitlines()[0]}", Location(name))) from None
    if may_shield and SHIELD in respelled:
        for event in events:
            if isinstance(event, yaml.ScalarEvent):
                event.value = event.value.removeprefix(SHIELD)
    return events


def _bounded(events: Iterator[Any], name: str) -> Iterator[Any]:
    depth = 0
    for count, event in enumerate(events):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MOST_DEPTH or count > MOST_VALUES:
            message = f"is nested more than {MOST_DEPTH} levels deep, or holds more than {MOST_VALUES:,} values"
            raise InputError(Problem("too-large", message, Location(name, event.start_mark.line + 1)))
        yield event


def _respell(text: str, error: yaml.MarkedYAMLError, may_shield: bool) -> str | None:
    if error.problem_mark is None:
        return None
    before, after = text[: error.problem_mark.index], text[error.problem_mark.index :]
    if error.problem == "found unexpected ':'" and re.match(r":[,\]}]", after):
        return f"{before}: {after[1:]}"
    if error.context in ("while scanning an anchor", "while scanning an alias"):
        rest = REST_OF_ANCHOR.match(after)
        return before + re.sub(r"[^\w-]", lambda c: f"_-{ord(c[0])}-_", rest[0]) + after[rest.end() :] if rest else None
    if may_shield and error.context == "while parsing a flow node" and re.match(r":[^\s,\[\]{}]", after):
        return before + SHIELD + after
    return None
